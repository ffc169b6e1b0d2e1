culvert_sources(sources)
add_library(culvert_test_support STATIC ${sources})
target_link_libraries(culvert_test_support
  PUBLIC culvert_support cuda_headers GTest::gmock GTest::gtest ${CULVERT_OPENCL_LOADER})
culvert_precompile(culvert_test_support <gmock/gmock.h> <gtest/gtest.h>)

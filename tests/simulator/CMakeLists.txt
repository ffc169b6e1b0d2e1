add_subdirectory(ptx)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(culvert_simulator_tests ${sources})
target_link_libraries(culvert_simulator_tests PRIVATE culvert_simulator culvert_test_support
  cuda_headers)
culvert_precompile(culvert_simulator_tests <gmock/gmock.h> <gtest/gtest.h>)
add_test(NAME simulator COMMAND culvert_simulator_tests --gtest_brief=1)
set_tests_properties(simulator PROPERTIES TIMEOUT 120)

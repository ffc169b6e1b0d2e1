# Tests of the parts that need neither a device nor the real compiler.

culvert_sources(sources)
add_executable(culvert_unit_tests ${sources} ${PROJECT_SOURCE_DIR}/tests/support/scratch.cpp)
target_link_libraries(culvert_unit_tests PRIVATE culvert_runtime GTest::gmock_main)
culvert_precompile(culvert_unit_tests <gmock/gmock.h> <random>)

add_test(NAME unit COMMAND culvert_unit_tests --gtest_brief=1)
set_tests_properties(unit PROPERTIES LABELS unit TIMEOUT 300)

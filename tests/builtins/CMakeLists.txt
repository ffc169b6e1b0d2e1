# The library as it links and assembles. What it computes is tested through the API, in tests/api.

culvert_sources(sources)
add_executable(culvert_builtins_tests ${sources})
target_link_libraries(culvert_builtins_tests PRIVATE culvert_compiler GTest::gmock_main)
target_compile_definitions(culvert_builtins_tests PRIVATE
  CULVERT_CLANG_HEADERS="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include"
  CULVERT_LLC="${LLVM_TOOLS_BINARY_DIR}/llc" CULVERT_PTXAS="${CULVERT_PTXAS}")

add_test(NAME builtins.library COMMAND culvert_builtins_tests --gtest_brief=1)
set_tests_properties(builtins.library PROPERTIES LABELS builtins TIMEOUT 300)

include(Lit)
culvert_lit_test(builtins.instructions)

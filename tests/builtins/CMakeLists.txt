# The library as it links and assembles. What it computes is tested through the API, in tests/api.

culvert_sources(sources)
add_executable(culvert_builtins_tests ${sources})
target_link_libraries(culvert_builtins_tests PRIVATE culvert_compiler GTest::gmock_main)
target_compile_definitions(culvert_builtins_tests PRIVATE
  CULVERT_CLANG_HEADERS="${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include"
  CULVERT_LLC="${LLVM_TOOLS_BINARY_DIR}/llc" CULVERT_PTXAS="${CULVERT_PTXAS}")

add_test(NAME builtins COMMAND culvert_builtins_tests --gtest_brief=1)
set_tests_properties(builtins PROPERTIES LABELS builtins TIMEOUT 300)

file(GLOB kernels CONFIGURE_DEPENDS instructions/*.cl)
foreach(kernel IN LISTS kernels)
  cmake_path(GET kernel STEM name)
  add_test(NAME builtins.${name}
    COMMAND sh -c [["$0" compile "$1" --arch sm_90 --options -cl-std=CL3.0 | "$2" "$1"]]
    $<TARGET_FILE:culvert_command> ${kernel} ${LLVM_TOOLS_BINARY_DIR}/FileCheck)
  set_tests_properties(builtins.${name} PROPERTIES LABELS builtins)
endforeach()

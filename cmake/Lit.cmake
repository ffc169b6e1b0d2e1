# Runs the current folder's .ll and .cl files under LLVM's lit, as the test `name`.
function(culvert_lit_test name)
  add_test(NAME ${name} COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit --succinct --verbose
    --param build=${PROJECT_BINARY_DIR} --param llvm=${LLVM_TOOLS_BINARY_DIR}
    --param ptxas=${CULVERT_PTXAS} ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

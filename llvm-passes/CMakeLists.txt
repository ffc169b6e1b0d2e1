add_library(llvm_headers INTERFACE)
target_include_directories(llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})

# Whoever links this supplies LLVM: the compiler process has it statically, and opt brings its own.
culvert_sources(sources)
list(FILTER sources EXCLUDE REGEX "/plugin\\.cpp$")
add_library(culvert_passes STATIC ${sources})
target_link_libraries(culvert_passes PUBLIC llvm_headers)
target_precompile_headers(culvert_passes PRIVATE <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h>
  <llvm/IR/IntrinsicInst.h> <llvm/IR/IntrinsicsNVPTX.h> <llvm/IR/Module.h> <map> <set> <span>)

add_library(culvert_passes_plugin MODULE plugin.cpp)
target_link_libraries(culvert_passes_plugin PRIVATE culvert_passes)
set_target_properties(culvert_passes_plugin PROPERTIES
  OUTPUT_NAME culvert-passes PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

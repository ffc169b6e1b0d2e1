#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <string>
#include <vector>

namespace culvert::test {

/// A spir64 module that declares every overload of every built-in that Clang offers a program,
/// given Culvert's features. `options` are Clang's own, such as the language version.
std::unique_ptr<llvm::Module> declared_overloads(llvm::LLVMContext& context,
                                                 const std::vector<std::string>& options);

}  // namespace culvert::test

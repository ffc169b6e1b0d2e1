#pragma once

// The lowerings, in the order in which the compiler runs them. Each has a file of its name.

#include <llvm/IR/Module.h>

#include "lib/binary/program.hpp"

namespace culvert::passes {

/// Turns a spir64 module into an nvptx64 one: address spaces, opaque types, calling conventions.
void retarget(llvm::Module& module);

}  // namespace culvert::passes

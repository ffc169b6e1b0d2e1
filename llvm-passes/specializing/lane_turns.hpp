#pragma once

#include <llvm/IR/Function.h>

namespace culvert::passes {

/// Whether the lanes of a warp may take turns at one element, with nothing but a loop to keep them
/// in order, as in `for (k = 0; k < n; ++k) if (lane == k) sums[row] += x`.
bool lanes_take_turns(llvm::Function& function);

}  // namespace culvert::passes

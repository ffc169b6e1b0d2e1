#pragma once

#include "lib/binary/job.hpp"

namespace culvert::compiler {

/// Does one job. Bad input is a verdict and a log; but LLVM may still crash or run away, which is
/// why only the compiler process calls this.
binary::Outcome compile(const binary::Job& job);

}  // namespace culvert::compiler

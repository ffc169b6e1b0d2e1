#pragma once

#include <string>
#include <string_view>

namespace culvert::compiler {

/// PTX says that a store narrower than its register takes the low bits. But if floating-point
/// arithmetic made the register, NVIDIA's assembler converts its value to an integer instead. LLVM
/// emits such stores for a double in a packed struct and for `(uchar)as_uint(x)`, among others.
///
/// Returns the PTX with each such register copied first, which hides its origin and costs nothing.
std::string guard_truncating_stores(std::string_view ptx);

}  // namespace culvert::compiler

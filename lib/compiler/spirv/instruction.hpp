#pragma once

#define SPV_ENABLE_UTILITY_CODE
#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string>
#include <string_view>

namespace culvert::compiler::spirv {

using Id = std::uint32_t;
using Words = std::span<const std::uint32_t>;

/// A view of one instruction. Its operands are the words that follow its type and its result.
struct Instruction {
  spv::Op opcode = spv::Op::OpNop;
  Id type = 0;
  Id result = 0;
  Words operands;

  static Instruction decode(Words words);

  /// Refuses the module if there is no such operand.
  std::uint32_t operator[](std::size_t index) const;
  template <typename Enum>
  Enum as(std::size_t index) const {
    return static_cast<Enum>((*this)[index]);
  }
  Words from(std::size_t index) const;

  /// The literal string that begins at an operand.
  std::string string(std::size_t index) const;

  /// The number that the one or two words at an operand spell.
  std::uint64_t number(std::size_t index, unsigned bits) const;

  /// Throws an Error that names this instruction, and gives the reason.
  [[noreturn]] void refuse(std::string_view reason) const;
  void expect(bool condition, std::string_view reason) const {
    if (!condition) refuse(reason);
  }
};

/// Whether a mask of one of SPIR-V's flag enumerations has the flag.
template <typename Mask>
bool has_flag(std::uint32_t mask, Mask flag) {
  return (mask & static_cast<std::uint32_t>(flag)) != 0;
}

}  // namespace culvert::compiler::spirv

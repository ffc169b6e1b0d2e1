#pragma once

// Constants and instructions as they are written, before any name is looked up.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/ptx/loader/lexer.hpp"
#include "simulator/ptx/types.hpp"

namespace culvert::simulator::ptx {

struct Literal {
  uint64_t bits = 0;
  Type type = kB64;  ///< Or kF32 or kF64.

  /// Its bits as an operand or an initialiser of `wanted`.
  uint64_t as(Type wanted) const;
};

/// Parses a constant expression.
Literal parse_literal(Lexer& lexer);
uint64_t parse_integer(Lexer& lexer);
/// Parses one number, where an operator after it belongs to the caller.
Literal parse_number(Lexer& lexer);

struct Argument {
  enum class Form {
    kLiteral,
    kName,     ///< !name.component + literal
    kAddress,  ///< [elements]
    kList,     ///< {elements} or (elements)
    kPair,     ///< element|element
  };

  Form form = Form::kLiteral;
  bool negated = false;
  std::string_view name;
  std::string_view component;
  Literal literal;
  std::vector<Argument> elements;
};

struct Statement {
  int line = 0;
  std::optional<Argument> guard;
  std::string_view opcode;
  std::vector<std::string_view> modifiers;
  std::vector<Argument> arguments;
  /// A bit for each byte that a load's result is needed of, if a pragma has said so. Otherwise 0.
  uint32_t used_bytes = 0;

  /// Such as "ld.global.f32".
  std::string spelling() const;
};

Argument parse_argument(Lexer& lexer);

/// Parses what follows an instruction's opcode, up to and including the semicolon.
void parse_after_opcode(Lexer& lexer, Statement& statement);

}  // namespace culvert::simulator::ptx

#pragma once

// The operators, conversions and built-in functions of integers, as the spec defines them.

#include <string_view>

#include "tests/random_kernels/tree.hpp"

namespace culvert::random_kernels {

/// One lane of an operation's operands, which all have one type. The result is cut to that type.
struct Lanes {
  Number number;
  Cell a;
  Cell b;
  Cell c;
};

struct Operation {
  enum Caution {
    none,
    overflows,  ///< It is done in an unsigned type.
    divides,    ///< The second operand must be neither 0 nor -1.
  };

  std::string_view format;
  Cell (*meaning)(const Lanes&);
  Caution caution = none;

  std::size_t arity() const;
};

std::span<const Operation> operations();

/// Applies the operation that has this format, such as "{} + {}".
Expression operate(std::string_view format, const std::vector<Expression>& operands);

/// The same for operands that are known not to overflow, so that the compiler may assume as much.
Expression operate_exactly(std::string_view format, const std::vector<Expression>& operands);

/// To a type of as many lanes.
Expression convert(const Expression& from, Number to, bool saturate = false);
/// To a type of as many bits in all.
Expression reinterpret(const Expression& from, Number to);
Expression swizzle(const Expression& vector, const std::vector<unsigned>& lanes);
Expression shuffle(const Expression& vector, const Expression& mask);

}  // namespace culvert::random_kernels

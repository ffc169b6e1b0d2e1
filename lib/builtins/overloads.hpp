#pragma once

// Programs link to plain overloads, whose mangled names no template can have. So the logic is in
// templates, and these macros stamp out the overloads that call them.
//
// FOR_X(DEFINE, a, b) expands to DEFINE(a, b, x) for each x. Lists therefore nest:
// FOR_FLOATS(FOR_WIDTHS, DEFINE) expands to DEFINE(half, 2) ... DEFINE(double, 16).

#include "lib/builtins/types.hpp"

/// Marks a scalar overload whose vector forms apply it to each lane. The linker writes those when a
/// program calls them: a vector parameter gives each call its lane, a pointer to a vector gives the
/// address of its lane, and a scalar is passed as it is. A vector form defined here is preferred.
#define LANEWISE __attribute__((section("lanewise")))

// clang-format off
#define FOR_SIGNED(DEFINE, ...) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) char) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) short) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) int) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) long)

#define FOR_UNSIGNED(DEFINE, ...) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) uchar) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) ushort) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) uint) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) ulong)

#define FOR_FULL_FLOATS(DEFINE, ...) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) float) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) double)

#define FOR_FLOATS(DEFINE, ...) \
  FOR_FULL_FLOATS(DEFINE, __VA_ARGS__) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) half)

#define FOR_INTEGERS(DEFINE, ...) \
  FOR_SIGNED(DEFINE, __VA_ARGS__) \
  FOR_UNSIGNED(DEFINE, __VA_ARGS__)

#define FOR_SCALARS(DEFINE, ...) \
  FOR_INTEGERS(DEFINE, __VA_ARGS__) \
  FOR_FLOATS(DEFINE, __VA_ARGS__)

/// The integers of 32 and 64 bits.
#define FOR_WORDS(DEFINE, ...) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) int) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) uint) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) long) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) ulong)

#define FOR_WORDS_AND_FLOATS(DEFINE, ...) \
  FOR_WORDS(DEFINE, __VA_ARGS__) \
  FOR_FLOATS(DEFINE, __VA_ARGS__)

#define FOR_EVEN_WIDTHS(DEFINE, ...) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) 2) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) 4) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) 8) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) 16)

#define FOR_WIDTHS(DEFINE, ...) \
  FOR_EVEN_WIDTHS(DEFINE, __VA_ARGS__) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) 3)

/// Every width, and the empty suffix of the scalar.
#define FOR_SHAPES(DEFINE, ...) \
  FOR_WIDTHS(DEFINE, __VA_ARGS__) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) )

#define FOR_WRITABLE_SPACES(DEFINE, ...) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) __global) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) __local) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) __private) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) __generic)

#define FOR_SPACES(DEFINE, ...) \
  FOR_WRITABLE_SPACES(DEFINE, __VA_ARGS__) \
  DEFINE(__VA_ARGS__ __VA_OPT__(,) __constant)

// Lanewise overloads that call the template of the same name.
#define UNARY(name, T) LANEWISE T name(T x) { return name<T>(x); }
#define BINARY(name, T) LANEWISE T name(T x, T y) { return name<T>(x, y); }
#define TERNARY(name, T) LANEWISE T name(T x, T y, T z) { return name<T>(x, y, z); }

// Lanewise overloads for half that round the result of the overload for float.
#define UNARY_IN_FLOAT(name) LANEWISE half name(half x) { return half(name(float(x))); }
#define BINARY_IN_FLOAT(name) \
  LANEWISE half name(half x, half y) { return half(name(float(x), float(y))); }
// clang-format on

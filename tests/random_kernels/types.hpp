#pragma once

// OpenCL C's integer types, and structs of them.

#include <cstddef>
#include <string>
#include <vector>

namespace culvert::random_kernels {

/// One lane's mathematical value, whatever its type.
using Cell = __int128;
/// The lanes of a vector, or all those of a struct or an array in order.
using Value = std::vector<Cell>;

/// A scalar or vector integer type.
struct Number {
  unsigned bits = 32;
  bool is_signed = false;
  unsigned lanes = 1;

  std::string name() const;
  Number with_lanes(unsigned count) const { return {bits, is_signed, count}; }
  Number with_sign(bool sign) const { return {bits, sign, lanes}; }

  Cell lowest() const { return is_signed ? -(Cell{1} << (bits - 1)) : 0; }
  Cell highest() const { return lowest() + (Cell{1} << bits) - 1; }
  /// The lane that has the low bits of `value`.
  Cell wrap(Cell value) const;
  Cell saturate(Cell value) const;

  bool operator==(const Number&) const = default;
};

inline constexpr Number kInt{32, true};
inline constexpr Number kUint{32, false};
inline constexpr Number kLong{64, true};
inline constexpr Number kUlong{64, false};

/// A number, a struct, or an array of either.
struct Type {
  Type(Number leaf = {}) : number(leaf) {}

  Number number;
  std::string tag;            ///< Empty unless it is a struct.
  std::vector<Type> members;  ///< They are called m0, m1 and so on.
  bool packed = false;
  std::size_t count = 0;  ///< Zero unless it is an array.

  bool is_number() const { return tag.empty() && count == 0; }
  Type array(std::size_t length) const;
  Type element() const { return array(0); }

  /// The name of the type, or of an array's element.
  std::string name() const { return tag.empty() ? number.name() : tag; }
  std::string declare(const std::string& variable) const;
  std::size_t cells() const;
  std::size_t bytes() const;
  std::size_t alignment() const;

  bool operator==(const Type&) const = default;
};

}  // namespace culvert::random_kernels

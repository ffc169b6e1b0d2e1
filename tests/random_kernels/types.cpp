#include "tests/random_kernels/types.hpp"

#include <algorithm>
#include <bit>

namespace culvert::random_kernels {

std::string Number::name() const {
  constexpr const char* kNames[] = {"char", "short", "int", "long"};
  return (is_signed ? "" : "u") + std::string(kNames[std::countr_zero(bits / 8)]) +
         (lanes > 1 ? std::to_string(lanes) : "");
}

Cell Number::wrap(Cell value) const {
  const Cell low = value & ((Cell{1} << bits) - 1);
  return low > highest() ? low - (Cell{1} << bits) : low;
}

Cell Number::saturate(Cell value) const {
  return std::clamp(value, lowest(), highest());
}

Type Type::array(std::size_t length) const {
  Type result = *this;
  result.count = length;
  return result;
}

std::string Type::declare(const std::string& variable) const {
  return name() + " " + variable + (count > 0 ? "[" + std::to_string(count) + "]" : "");
}

std::size_t Type::cells() const {
  std::size_t each = tag.empty() ? number.lanes : 0;
  for (const Type& member : members) each += member.cells();
  return each * std::max<std::size_t>(count, 1);
}

std::size_t Type::bytes() const {
  std::size_t each = tag.empty() ? alignment() : 0;
  const auto align = [&](std::size_t unit) { each = (each + unit - 1) / unit * unit; };
  for (const Type& member : members) {
    align(packed ? 1 : member.alignment());
    each += member.bytes();
  }
  align(alignment());
  return each * std::max<std::size_t>(count, 1);
}

std::size_t Type::alignment() const {
  if (tag.empty()) return number.bits / 8 * std::bit_ceil(number.lanes);
  std::size_t largest = 1;
  for (const Type& member : members) largest = std::max(largest, member.alignment());
  return packed ? 1 : largest;
}

}  // namespace culvert::random_kernels

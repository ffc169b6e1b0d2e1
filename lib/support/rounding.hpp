#pragma once

#include <cstdint>

namespace culvert {

/// How many parts it takes to cover `total`. It cannot overflow.
constexpr std::uint64_t divide_up(std::uint64_t total, std::uint64_t part) noexcept {
  return total / part + (total % part != 0 ? 1 : 0);
}

/// The least multiple of `unit` that is no less than `value`.
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) noexcept {
  return divide_up(value, unit) * unit;
}

}  // namespace culvert

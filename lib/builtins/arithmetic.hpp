#pragma once

// The built-ins that are one LLVM operation, and that the rest of the library is written with.

#include "lib/builtins/types.hpp"

#define ELEMENTWISE(name, operation)                         \
  template <typename T, typename... Rest>                    \
  inline T name(T x, Rest... rest) {                         \
    return __builtin_elementwise_##operation(x, T(rest)...); \
  }

ELEMENTWISE(add_sat, add_sat);
ELEMENTWISE(sub_sat, sub_sat);
ELEMENTWISE(popcount, popcount);
ELEMENTWISE(bit_reverse, bitreverse);

ELEMENTWISE(ceil, ceil);
ELEMENTWISE(floor, floor);
ELEMENTWISE(rint, roundeven);
ELEMENTWISE(trunc, trunc);
ELEMENTWISE(fabs, abs);
ELEMENTWISE(copysign, copysign);
ELEMENTWISE(fma, fma);
// Unlike maxnum and minnum, these treat a signalling NaN as a quiet one, as OpenCL C requires.
ELEMENTWISE(fmax, maximumnum);
ELEMENTWISE(fmin, minimumnum);

#undef ELEMENTWISE

template <typename T>
inline T max(T x, T y) {
  if constexpr (__is_integral(T)) {
    return __builtin_elementwise_max(x, y);
  } else {
    return fmax(x, y);
  }
}

template <typename T>
inline T min(T x, T y) {
  if constexpr (__is_integral(T)) {
    return __builtin_elementwise_min(x, y);
  } else {
    return fmin(x, y);
  }
}

template <typename T>
inline T clamp(T x, T low, T high) {
  return min<T>(max<T>(x, low), high);
}

template <typename T>
inline T clz(T x) {
  return T(__builtin_clzg(bits_of(x), kBits<T>));
}

template <typename T>
inline T ctz(T x) {
  return T(__builtin_ctzg(bits_of(x), kBits<T>));
}

// These give a bool for a scalar and a mask for a vector, as comparisons do.

template <typename T>
inline auto is_nan(T x) {
  return x != x;
}

template <typename T>
inline auto is_infinite(T x) {
  return fabs(x) == T(INFINITY);
}

template <typename T>
inline auto is_finite(T x) {
  return fabs(x) < T(INFINITY);
}

/// 2 to the power of `exponent`, which must give a normal number.
template <typename T>
inline T power_of_two(int exponent) {
  return reinterpret<T>(Unsigned<T>(Unsigned<T>(exponent + kExponentBias<T>) << kFractionBits<T>));
}

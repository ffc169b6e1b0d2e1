#pragma once

// What the library's templates need to know about OpenCL C's types.

#include <opencl-c-base.h>

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

template <typename T, int kLanes>
using Vector = T __attribute__((ext_vector_type(kLanes)));

template <typename V>
struct Lanes;
template <typename T, int kLanes>
struct Lanes<Vector<T, kLanes>> {
  using Element = T;
};

template <typename V>
using Element = typename Lanes<V>::Element;

template <typename V>
constexpr int kWidth = __builtin_vectorelements(V);

/// The integers of a given size in bytes.
template <int kBytes>
struct Integers;
template <>
struct Integers<1> {
  using Signed = char;
  using Unsigned = uchar;
};
template <>
struct Integers<2> {
  using Signed = short;
  using Unsigned = ushort;
};
template <>
struct Integers<4> {
  using Signed = int;
  using Unsigned = uint;
};
template <>
struct Integers<8> {
  using Signed = long;
  using Unsigned = ulong;
};

template <typename T>
using Signed = typename Integers<sizeof(T)>::Signed;
template <typename T>
using Unsigned = typename Integers<sizeof(T)>::Unsigned;

template <typename T>
constexpr int kBits = 8 * sizeof(T);
template <typename T>
constexpr bool kIsFloating = __is_floating_point(T);
template <typename T>
constexpr bool kIsSigned = __is_signed(T);

/// The range of an integer type.
template <typename T>
constexpr T kHighest = T(~0UL >> (64 - kBits<T> + kIsSigned<T>));
template <typename T>
constexpr T kLowest = T(~kHighest<T>);

/// The layout of a floating-point type.
template <typename T>
constexpr int kFractionBits = sizeof(T) == 2 ? 10 : (sizeof(T) == 4 ? 23 : 52);
template <typename T>
constexpr int kExponentBias = (1 << (kBits<T> - kFractionBits<T> - 2)) - 1;

template <typename To, typename From>
inline To reinterpret(From x) {
  return __builtin_astype(x, To);
}

template <typename T>
inline Unsigned<T> bits_of(T x) {
  return reinterpret<Unsigned<T>>(x);
}

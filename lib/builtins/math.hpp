#pragma once

// What the files of maths functions share.
//
// Half has 13 fewer bits than float, so rounding a float result once meets every bound for half.

#include "lib/builtins/arithmetic.hpp"
#include "lib/builtins/instructions.hpp"
#include "lib/builtins/libdevice.hpp"
#include "lib/builtins/overloads.hpp"
#include "lib/builtins/settings.hpp"

/// The type in which functions of T are computed.
template <typename T>
using Computed = decltype(T() + 0.0f);

/// Division within the spec's bound: 2.5 ulp for float, and correct rounding for double.
inline float divide(float x, float y) {
  return ptx::divide(x, y);
}
inline double divide(double x, double y) {
  return x / y;
}

// Functions on the special-function unit. The errors are those of -cl-unsafe-math-optimizations.
namespace fast {

inline float sin(float x) {
  return ptx::sin(x);
}
inline float cos(float x) {
  return ptx::cos(x);
}
inline float tan(float x) {
  return ptx::sin(x) * ptx::reciprocal(ptx::cos(x));
}
inline float exp(float x) {
  return ptx::exp2(x * M_LOG2E_F);
}
inline float exp2(float x) {
  return ptx::exp2(x);
}
inline float exp10(float x) {
  return ptx::exp2(x * float(M_LN10 / M_LN2));
}
inline float log(float x) {
  return ptx::log2(x) * M_LN2_F;
}
inline float log2(float x) {
  return ptx::log2(x);
}
inline float log10(float x) {
  return ptx::log2(x) * float(M_LN2 / M_LN10);
}
inline float powr(float x, float y) {
  return ptx::exp2(y * ptx::log2(x));
}

}  // namespace fast

// clang-format off

/// Defines a function whose libdevice version meets the spec's error bound and edge cases.
#define UNARY_FROM_LIBDEVICE(name)                              \
  LANEWISE float name(float x) { return libdevice::name(x); }   \
  LANEWISE double name(double x) { return libdevice::name(x); } \
  UNARY_IN_FLOAT(name)

#define BINARY_FROM_LIBDEVICE(name)                                          \
  LANEWISE float name(float x, float y) { return libdevice::name(x, y); }    \
  LANEWISE double name(double x, double y) { return libdevice::name(x, y); } \
  BINARY_IN_FLOAT(name)

/// Likewise, for a function whose fast version meets the spec's bound for relaxed maths.
#define UNARY_RELAXABLE(name)                                             \
  LANEWISE float name(float x) {                                          \
    return settings::relaxed_math() ? fast::name(x) : libdevice::name(x); \
  }                                                                       \
  LANEWISE double name(double x) { return libdevice::name(x); }

/// Defines, for one address space, a function that stores a second result. Its template has the
/// same name and takes a reference.
#define STORES_SAME_TYPE(name, T, space)   \
  LANEWISE T name(T x, space T* out) {     \
    T second;                              \
    const T result = name<T>(x, second);   \
    *out = second;                         \
    return result;                         \
  }

#define STORES_INT(name, T, space)                       \
  LANEWISE T name(T x, space int* out) {                 \
    int second;                                          \
    const T result = T(name<Computed<T>>(x, second));    \
    *out = second;                                       \
    return result;                                       \
  }

// clang-format on

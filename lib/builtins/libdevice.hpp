#pragma once

// The functions of NVIDIA's libdevice that the library builds on, overloaded for float and double.

#define DECLARE_UNARY(name)                 \
  float name(float) asm("__nv_" #name "f"); \
  double name(double) asm("__nv_" #name)

#define DECLARE_BINARY(name)                       \
  float name(float, float) asm("__nv_" #name "f"); \
  double name(double, double) asm("__nv_" #name)

#define DECLARE_PAIR(name)                                 \
  void name(float, float*, float*) asm("__nv_" #name "f"); \
  void name(double, double*, double*) asm("__nv_" #name)

namespace libdevice {

DECLARE_UNARY(acos);
DECLARE_UNARY(acosh);
DECLARE_UNARY(asin);
DECLARE_UNARY(asinh);
DECLARE_UNARY(atan);
DECLARE_UNARY(atanh);
DECLARE_UNARY(cbrt);
DECLARE_UNARY(cos);
DECLARE_UNARY(cosh);
DECLARE_UNARY(cospi);
DECLARE_UNARY(erf);
DECLARE_UNARY(erfc);
DECLARE_UNARY(exp);
DECLARE_UNARY(exp10);
DECLARE_UNARY(exp2);
DECLARE_UNARY(expm1);
DECLARE_UNARY(lgamma);
DECLARE_UNARY(log);
DECLARE_UNARY(log10);
DECLARE_UNARY(log1p);
DECLARE_UNARY(log2);
DECLARE_UNARY(round);
DECLARE_UNARY(rsqrt);
DECLARE_UNARY(sin);
DECLARE_UNARY(sinh);
DECLARE_UNARY(sinpi);
DECLARE_UNARY(sqrt);
DECLARE_UNARY(tan);
DECLARE_UNARY(tanh);
DECLARE_UNARY(tgamma);

DECLARE_BINARY(atan2);
DECLARE_BINARY(fmod);
DECLARE_BINARY(hypot);
DECLARE_BINARY(pow);
DECLARE_BINARY(remainder);

DECLARE_PAIR(sincos);
DECLARE_PAIR(sincospi);

}  // namespace libdevice

#undef DECLARE_UNARY
#undef DECLARE_BINARY
#undef DECLARE_PAIR

// RUN: culvert compile %s | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: culvert compile %s --options -cl-fp32-correctly-rounded-divide-sqrt \
// RUN:   | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: culvert compile %s --options -cl-denorms-are-zero | FileCheck %s --check-prefixes=CHECK,FLUSH
// RUN: culvert compile %s --options -cl-fast-relaxed-math | FileCheck %s --check-prefixes=CHECK,FAST

// CHECK-LABEL: .entry divide(
// PLAIN: div.full.f32
// PLAIN: sqrt.approx.f32
// EXACT: div.rn.f32
// EXACT: sqrt.rn.f32
// FLUSH: div.full.ftz.f32
// FAST: div.approx.ftz.f32
// PLAIN: div.rn.f64
kernel void divide(global float* x, global double* y) {
  x[0] = sqrt(x[1] / x[2]);
  y[0] = y[1] / y[2];
}

// CHECK-LABEL: .entry fused(
// CHECK: fma.rn
kernel void fused(global float* x) {
  float product = x[1] * x[2];
  x[0] = product + x[3];
}

// The assembler fuses whatever lacks a rounding mode.
// CHECK-LABEL: .entry apart(
// PLAIN: mul.rn.f32
// PLAIN: add.rn.f32
kernel void apart(global float* x) {
#pragma OPENCL FP_CONTRACT OFF
  x[0] = x[1] * x[2] + x[3];
}

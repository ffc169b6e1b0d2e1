// Every load of an unrolled loop keeps the read-only cache, and none of a written buffer gets it.
// RUN: culvert compile %s | FileCheck %s

// CHECK-LABEL: .entry column_sum(
// CHECK-COUNT-32: ld.global.nc.b32
// CHECK-NOT: ld.global.nc
// CHECK: ld.global.b32
kernel void column_sum(global const float* restrict in, int pitch, global float* restrict out) {
  const int column = get_global_id(0);
  float sum = 0;
#pragma unroll
  for (int row = 0; row < 32; ++row) sum += in[pitch * row + column];
  out[column] += sum;
}

// RUN: culvert compile %s | FileCheck %s

// Four trips in the loop and three before or after it. The assembler makes sixteen of the four.
// CHECK-LABEL: .entry row_sum(
// CHECK-COUNT-7: ld.global.b32
// CHECK-NOT: ld.global
kernel void row_sum(global const float* values, global float* sums, int count) {
  float sum = 0;
  for (int i = get_local_id(0); i < count; i += 32) sum += values[i];
  sums[get_global_id(0)] = sum;
}

// CHECK-LABEL: .entry triangle(
// CHECK-COUNT-7: ld.global.b32
// CHECK-NOT: ld.global
kernel void triangle(global const float* values, global float* sums, int count) {
  const int id = get_global_id(0);
  float sum = 0;
  for (int i = id + 1; i < count; ++i) sum += values[i];
  sums[id] = sum;
}

// With eleven trips at most, it would never run sixteen at once.
// CHECK-LABEL: .entry few_trips(
// CHECK: ld.global.b32
// CHECK-NOT: ld.global
kernel void few_trips(global const float* values, global float* sums, int count) {
  float sum = 0;
  for (int i = get_local_id(0); i < (count & 255); i += 24) sum += values[i];
  sums[get_global_id(0)] = sum;
}

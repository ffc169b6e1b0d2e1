// RUN: culvert compile %s --arch sm_90 \
// RUN:   | FileCheck %s --implicit-check-not=.local --implicit-check-not=call --implicit-check-not=cvta

// CHECK-LABEL: .entry saxpy(
// CHECK: mad.lo.s32
// CHECK: ld.global.nc.v4.b32
// CHECK: ld.global.v4.b32
// CHECK-COUNT-4: fma.rn.f32
// CHECK: st.global.v4.b32
kernel void saxpy(global const float4* restrict x, global float4* y, float a) {
  int i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}

void add_to(float* sum, const float* term) {
  *sum += *term;
}

// CHECK-LABEL: .entry spaces(
// CHECK: .reqntid 64, 1, 1
// CHECK-DAG: ld.global.nc.b32
// CHECK-DAG: ld.shared.b32
// CHECK: st.global.b32
kernel __attribute__((reqd_work_group_size(64, 1, 1))) void spaces(
    global float* out, constant float* weights, local float* scratch) {
  volatile int i = get_local_id(0);
  float sum = weights[i];
  add_to(&sum, scratch + i);
  add_to(out + i, &sum);
}

// The schedule stays in registers, though no pragma asks for the loops to be unrolled.
// CHECK-LABEL: .entry schedule(
// CHECK-NOT: bra
// CHECK: ret;
kernel void schedule(global uint* data) {
  uint w[80];
  for (int i = 0; i < 16; ++i) w[i] = data[i];
  for (int i = 16; i < 80; ++i) w[i] = rotate(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1U);
  uint hash = 0;
  for (int i = 0; i < 80; ++i) hash = rotate(hash, 5U) * hash + (w[i] ^ hash >> 3);
  *data = hash;
}

// CHECK-LABEL: .entry unaligned(
// CHECK-NOT: {{(ld|st).global.(v|.(16|32|64))}}
// CHECK: ret;
kernel void unaligned(global uchar* bytes) {
  vstore16(vload16(0, bytes + 33), 0, bytes);
}

// CHECK-LABEL: .entry through_generic(
// CHECK: st.global.v4.b32
kernel void through_generic(global float4* out, float x) {
  vstore4((float4)(x, 1, 2, 3), 0, (float*)out);
}

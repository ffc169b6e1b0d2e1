// RUN: culvert compile %s --arch sm_90 \
// RUN:   | FileCheck %s --implicit-check-not=.local --implicit-check-not=call --implicit-check-not=cvta

// A constant sampler picks its texture at build time: slot 5 is normalised, clamped and linear.
// CHECK-LABEL: .entry resize(
// CHECK-DAG: ld.param.b64 {{.*}}+40];
// CHECK-DAG: tex.level.2d.v4.f32.f32
// CHECK-DAG: sust.p.2d.v4.b32.zero
// CHECK-DAG: sust.b.2d.b32.zero
kernel void resize(read_only image2d_t in, write_only image2d_t out, float2 scale) {
  const sampler_t sampler =
      CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, at, read_imagef(in, sampler, convert_float2(at) * scale));
}

// A kernel that only asks about its image needs no second copy.
// CHECK-LABEL: .entry measure(
// CHECK-NOT: bra
// CHECK: ret;
kernel void measure(read_only image3d_t volume, global int4* size) {
  *size = get_image_dim(volume);
}

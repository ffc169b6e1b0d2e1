// Work on image objects, through samplers.

constant sampler_t kNearest =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t kLinear =
    CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
constant float kBinomial[5] = {1.0f / 16, 4.0f / 16, 6.0f / 16, 4.0f / 16, 1.0f / 16};

kernel void blur(read_only image2d_t in, write_only image2d_t out) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 0;
  for (int y = 0; y < 5; ++y) {
    for (int x = 0; x < 5; ++x) {
      sum += kBinomial[x] * kBinomial[y] * read_imagef(in, kNearest, at + (int2)(x - 2, y - 2));
    }
  }
  write_imagef(out, at, sum);
}

kernel void resize(read_only image2d_t in, write_only image2d_t out) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const float2 place = (convert_float2(at) + 0.5f) / convert_float2(get_image_dim(out));
  write_imagef(out, at, read_imagef(in, kLinear, place));
}

// The mean density along slanted rays through a volume.
kernel void volume(int steps, read_only image3d_t density, sampler_t sampler, global float* out) {
  const int x = get_global_id(0), y = get_global_id(1), n = get_global_size(0);
  const float4 start = (float4)(x, y, 0, 0) * (0.75f / n);
  const float4 step = (float4)(0.25f, 0.125f, 1, 0) / steps;
  float sum = 0;
  for (int k = 0; k < steps; ++k) sum += read_imagef(density, sampler, start + k * step).x;
  out[y * n + x] = sum / steps;
}

// Fourier and cosine transforms.

// A group of 256 transforms 512 complex points, by Stockham's radix-2 steps.
kernel void fft(global const float2* in, global float2* out) {
  local float2 points[512];
  const int i = get_local_id(0), base = get_group_id(0) * 512;
  float2 a = in[base + i], b = in[base + i + 256];
  for (int span = 1; span < 512; span *= 2) {
    const int k = i & (span - 1), to = 2 * i - k;
    float cosine;
    const float sine = sincos(-M_PI_F * k / span, &cosine);
    b = (float2)(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
    points[to] = a + b;
    points[to + span] = a - b;
    barrier(CLK_LOCAL_MEM_FENCE);
    a = points[i];
    b = points[i + 256];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[base + i] = a;
  out[base + i + 256] = b;
}

// JPEG's transform of 8 x 8 blocks, each one group.
kernel void dct(constant float* basis, global const float* in, global float* out) {
  local float block[8][8], rows[8][9];
  const int x = get_local_id(0), y = get_local_id(1);
  const int at = get_global_id(1) * get_global_size(0) + get_global_id(0);
  block[y][x] = in[at];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int k = 0; k < 8; ++k) sum += basis[x * 8 + k] * block[y][k];
  rows[y][x] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  sum = 0;
  for (int k = 0; k < 8; ++k) sum += basis[y * 8 + k] * rows[k][x];
  out[at] = sum;
}

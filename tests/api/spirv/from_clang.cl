// Built both as source and through Clang's SPIR-V. Each kernel must give the same bytes both ways.

typedef struct {
  char tag;
  float4 position;
  int links[3];
} Particle;

constant int kPrimes[4] = {2, 3, 5, 7};

kernel void floats(global float* out, const global float* in) {
  const size_t id = get_global_id(0);
  const float4 x = vload4(id, in);
  float4 whole;
  int4 exponent;
  float4 y = sin(x) + fract(x, &whole);
  y += frexp(x, &exponent);
  y += ldexp(whole, exponent) + pown(x, (int4)3) + clamp(x, -1.0f, 1.0f);
  y += cross(x, y) + normalize(x) + length(y);
  vstore4(y / x, id, out);
}

kernel void integers(global uint4* out, const global int4* in) {
  const size_t id = get_global_id(0);
  const int4 x = in[id];
  const uint4 u = as_uint4(x);
  uint4 y = abs(x) + as_uint4(mul_hi(x, x.yzwx)) + mul_hi(u, u.yzwx) + rotate(u, u.wxyz);
  y ^= as_uint4(add_sat(x, x)) + add_sat(u, u) + clz(u) + popcount(u) + shuffle(u, u.wzyx);
  out[id] = y + kPrimes[id % 4];
}

kernel void halves(global half* out, const global float* in) {
  const size_t id = get_global_id(0);
  vstore_half4_rtz(vload4(id, in), id, out);
}

static Particle moved(Particle particle, float step) {
  particle.position += step;
  particle.links[particle.tag & 1] += 1;
  return particle;
}

kernel void structs(global float4* out, const global float4* in) {
  const size_t id = get_global_id(0);
  Particle particle = {id, in[id], {1, 2, 3}};
  for (size_t step = 0; step < id % 5; ++step) particle = moved(particle, step);
  out[id] = particle.position + particle.links[0] - particle.links[1];
}

kernel void staged(global int* out, const global int* in) {
  local int tile[32];
  local int total;
  const size_t id = get_local_id(0);
  if (id == 0) total = 0;
  event_t copied = async_work_group_strided_copy(tile, in + get_group_id(0), 32, 2, 0);
  wait_group_events(1, &copied);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_max(&total, tile[id]);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = (tile[get_local_size(0) - 1 - id] ^ total) + get_num_groups(0);
}

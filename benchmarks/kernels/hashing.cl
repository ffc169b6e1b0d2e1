// Hashes, ciphers and random numbers.

#define RIGHT(x, n) rotate(x, 32u - n)

// SHA-256's compression of a block that begins with the work-item's number, as a miner does it.
// `constants` holds the 64 of the rounds, and then the eight of the initial state.
kernel void sha256(constant uint* constants, global uint* out) {
  uint w[16] = {get_global_id(0), 0x80000000, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 32};
  const uint8 initial = vload8(8, constants);
  uint8 s = initial;
#pragma unroll
  for (int t = 0; t < 64; ++t) {
    if (t >= 16) {
      const uint a = w[(t + 1) % 16], b = w[(t + 14) % 16];
      w[t % 16] += (RIGHT(a, 7) ^ RIGHT(a, 18) ^ a >> 3) + w[(t + 9) % 16] +
                   (RIGHT(b, 17) ^ RIGHT(b, 19) ^ b >> 10);
    }
    const uint first = s.s7 + (RIGHT(s.s4, 6) ^ RIGHT(s.s4, 11) ^ RIGHT(s.s4, 25)) +
                       bitselect(s.s6, s.s5, s.s4) + constants[t] + w[t % 16];
    const uint second = (RIGHT(s.s0, 2) ^ RIGHT(s.s0, 13) ^ RIGHT(s.s0, 22)) +
                        bitselect(s.s0, s.s1, s.s0 ^ s.s2);
    s = (uint8)(first + second, s.s012, s.s3 + first, s.s456);
  }
  out[get_global_id(0)] = s.s0 + initial.s0;
}

void quarter_rounds(uint4* a, uint4* b, uint4* c, uint4* d) {
  *d = rotate(*d ^ (*a += *b), (uint4)16);
  *b = rotate(*b ^ (*c += *d), (uint4)12);
  *d = rotate(*d ^ (*a += *b), (uint4)8);
  *b = rotate(*b ^ (*c += *d), (uint4)7);
}

// One block of key stream for each work-item.
kernel void chacha20(constant uint16* state, global uint16* out) {
  uint16 initial = *state;
  initial.sc += get_global_id(0);
  uint4 a = initial.s0123, b = initial.s4567, c = initial.s89ab, d = initial.scdef;
  for (int round = 0; round < 10; ++round) {
    quarter_rounds(&a, &b, &c, &d);
    b = b.yzwx, c = c.zwxy, d = d.wxyz;
    quarter_rounds(&a, &b, &c, &d);
    b = b.wxyz, c = c.zwxy, d = d.yzwx;
  }
  out[get_global_id(0)] = initial + (uint16)(a, b, c, d);
}

// Counts random points that fall within a quarter circle, with a 64-bit multiply-and-fold mixer.
kernel void monte_carlo(int throws, global uint* hits) {
  ulong state = (ulong)get_global_id(0) << 32;
  uint inside = 0;
  for (int i = 0; i < throws; ++i) {
    state += 0x9E3779B97F4A7C15UL;
    const ulong other = state ^ 0xD1B54A32D192ED03UL;
    const ulong bits = state * other ^ mul_hi(state, other);
    const uint x = bits >> 49, y = bits & 0x7FFF;
    inside += x * x + y * y < 1u << 30;
  }
  hits[get_global_id(0)] = inside;
}

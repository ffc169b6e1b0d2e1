// Kernels for measuring everything but kernels.

kernel void count(global uint* counter) {
  ++*counter;
}

kernel void add_one(global const uint4* in, global uint4* out) {
  out[get_global_id(0)] = in[get_global_id(0)] + 1;
}

// Takes a time in proportion to `steps`: each depends on the one before.
kernel void dawdle(uint steps, global uint* out) {
  uint state = 1;
  for (uint i = 0; i < steps; ++i) state = state * state + (state >> 7) + i;
  out[0] = state;
  out[1] = steps;
}

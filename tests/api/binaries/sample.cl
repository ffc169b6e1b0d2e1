// The source of the binaries beside it, built with -D STEP=10. They stand for what users have saved,
// so they are never made again: a new format adds its own.

constant int kSteps[] = {STEP, 2 * STEP, 3 * STEP, 4 * STEP};

kernel void sample(global float* values, local float* roots, float2 line) {
  const size_t item = get_local_id(0);
  roots[item] = sqrt(values[get_global_id(0)]);
  barrier(CLK_LOCAL_MEM_FENCE);
  values[get_global_id(0)] = line.x * roots[get_local_size(0) - 1 - item] + line.y + kSteps[item];
}

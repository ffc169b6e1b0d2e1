// Forces between particles. A particle is its position and its mass.

kernel void nbody(global const float4* bodies, global float4* accelerations, local float4* tile) {
  const int lane = get_local_id(0), width = get_local_size(0);
  const float3 here = bodies[get_global_id(0)].xyz;
  float3 sum = 0;
  for (int start = 0; start < get_global_size(0); start += width) {
    tile[lane] = bodies[start + lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < width; ++k) {
      const float3 apart = tile[k].xyz - here;
      const float inverse = rsqrt(dot(apart, apart) + 0.01f);
      sum += apart * (tile[k].w * inverse * inverse * inverse);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  accelerations[get_global_id(0)] = (float4)(sum / get_global_size(0), 0);
}

// A soft-core Lennard-Jones energy, over a list of neighbours, in a periodic unit box.
kernel void lennard_jones(int count, global const float4* atoms, global const uint* neighbours,
                          global float* energies) {
  const int i = get_global_id(0);
  const float3 here = atoms[i].xyz;
  float energy = 0;
  for (int k = 0; k < count; ++k) {
    float3 apart = atoms[neighbours[k * get_global_size(0) + i]].xyz - here;
    apart -= rint(apart);
    const float ratio = 0.1f / (dot(apart, apart) + 0.1f), sixth = ratio * ratio * ratio;
    energy += 4 * sixth * (sixth - 1);
  }
  energies[i] = energy;
}

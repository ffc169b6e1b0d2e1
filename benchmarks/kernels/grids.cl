// Stencils and a lattice Boltzmann step, on square or cubic grids.

kernel void jacobi(int n, global const float* in, global float* out) {
  const int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
  const int at = (z * n + y) * n + x;
  if (min(x, min(y, z)) == 0 || max(x, max(y, z)) == n - 1) {
    out[at] = in[at];
  } else {
    out[at] = (in[at - 1] + in[at + 1] + in[at - n] + in[at + n] + in[at - n * n] +
               in[at + n * n]) / 6;
  }
}

constant float kSecondDerivative[5] = {-205.0f / 72, 8.0f / 5, -1.0f / 5, 8.0f / 315, -1.0f / 560};

// The acoustic wave equation, of eighth order in space.
kernel void wave(int n, global const float* now, global const float* before,
                 global const float* speed, global float* next) {
  const int x = get_global_id(0), y = get_global_id(1), at = y * n + x;
  float laplacian = 2 * kSecondDerivative[0] * now[at];
  for (int r = 1; r <= 4; ++r) {
    const float across = now[y * n + max(x - r, 0)] + now[y * n + min(x + r, n - 1)];
    const float down = now[max(y - r, 0) * n + x] + now[min(y + r, n - 1) * n + x];
    laplacian += kSecondDerivative[r] * (across + down);
  }
  next[at] = 2 * now[at] - before[at] + speed[at] * speed[at] * laplacian;
}

// D2Q9 with periodic edges: pull from the neighbours, then relax towards equilibrium.
kernel void boltzmann(int n, float omega, global const float* in, global float* out) {
  const int x = get_global_id(0), y = get_global_id(1);
  float f[9], density = 0;
  float2 velocity = 0;
  for (int q = 0; q < 9; ++q) {
    const int2 c = (int2)(q % 3 - 1, q / 3 - 1);
    f[q] = in[(q * n + (y - c.y + n) % n) * n + (x - c.x + n) % n];
    density += f[q];
    velocity += f[q] * convert_float2(c);
  }
  velocity /= density;
  for (int q = 0; q < 9; ++q) {
    const int2 c = (int2)(q % 3 - 1, q / 3 - 1);
    const float weight = (c.x == 0 ? 4 : 1) * (c.y == 0 ? 4 : 1) / 36.0f;
    const float along = 3 * dot(convert_float2(c), velocity);
    const float equilibrium =
        weight * density * (1 + along + 0.5f * along * along - 1.5f * dot(velocity, velocity));
    out[(q * n + y) * n + x] = mix(f[q], equilibrium, omega);
  }
}

// Transcendental functions. Every input is between 0 and 1.

float normal_distribution(float x) {
  return 0.5f * erfc(-x * M_SQRT1_2_F);
}

// The mean price of a call option over 16 volatilities.
kernel void black_scholes(global const float* prices, global const float* terms,
                          global float* out) {
  const int i = get_global_id(0);
  const float price = 0.5f + prices[i], years = 0.25f + terms[i], rate = 0.03f;
  float sum = 0;
  for (int k = 1; k <= 16; ++k) {
    const float spread = 0.05f * k * sqrt(years);
    const float d = (log(price) + rate * years) / spread + 0.5f * spread;
    sum += price * normal_distribution(d) - exp(-rate * years) * normal_distribution(d - spread);
  }
  out[i] = sum / 16;
}

kernel void tone_map(global const float4* in, global float4* out) {
  const float4 light = exp2(8 * in[get_global_id(0)] - 4);
  out[get_global_id(0)] = pow(tanh(log1p(light)), (float4)(1 / 2.2f));
}

// A Fourier series of 32 terms, with arguments that need reducing.
kernel void harmonics(global const float* phases, global float* out) {
  const float phase = phases[get_global_id(0)];
  float sum = 0;
  for (int k = 1; k <= 32; ++k) sum += sin(k * phase) / k + cos(2 * k * phase) / (k * k);
  out[get_global_id(0)] = sum;
}

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// The angle between two places on a sphere, each a latitude and a longitude.
kernel void haversine(global const double2* from, global const double2* to, global double* out) {
  const size_t i = get_global_id(0);
  const double2 sines = sin((to[i] - from[i]) / 2);
  const double h = sines.x * sines.x + cos(from[i].x) * cos(to[i].x) * sines.y * sines.y;
  out[i] = 2 * atan2(sqrt(h), sqrt(1 - h));
}

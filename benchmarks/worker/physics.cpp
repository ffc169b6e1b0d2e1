// The kernels of grids.cl, particles.cl and rendering.cl.

#include <algorithm>
#include <cmath>

#include "benchmarks/worker/session.hpp"

namespace culvert::benchmark {
namespace {

using std::size_t;

struct Vector {
  double x, y, z;

  Vector operator+(Vector other) const { return {x + other.x, y + other.y, z + other.z}; }
  Vector operator-(Vector other) const { return *this + other * -1; }
  Vector operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
  double dot(Vector other) const { return x * other.x + y * other.y + z * other.z; }
  Vector unit() const { return *this * (1 / std::sqrt(dot(*this))); }
};

/// The first three components of an element of an array of float4.
Vector position(const std::vector<float>& array, size_t i) {
  return {array[4 * i], array[4 * i + 1], array[4 * i + 2]};
}

Sampler jacobi() {
  const size_t n = size(320, 8);
  const auto in = random_values<float>(n * n * n);
  const cl::Buffer out = filled_buffer(in.size() * sizeof(float));
  const auto relaxed = [&](size_t i) -> double {
    double total = 0;
    for (const size_t stride : {size_t{1}, n, n * n}) {
      if (i / stride % n == 0 || i / stride % n == n - 1) return in[i];
      total += in[i - stride] + in[i + stride];
    }
    return total / 6;
  };
  return checked<float>({make_kernel("grids", "jacobi"), {n, n, n}, {}, cl_int(n), in, out}, out,
                        relaxed, {1e-6});
}

Sampler wave() {
  constexpr double kWeights[] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
  const size_t n = size(4096, 32);
  const auto now = random_values<float>(n * n);
  const auto before = random_values<float>(n * n);
  const auto speed = random_values<float>(n * n);
  const cl::Buffer next = filled_buffer(n * n * sizeof(float));
  const auto stepped = [&](size_t i) {
    const size_t x = i % n;
    const size_t y = i / n;
    double laplacian = 0;
    for (int r = -4; r <= 4; ++r) {
      const auto moved = [&](size_t at) { return std::clamp<long>(long(at) + r, 0, long(n) - 1); };
      laplacian += kWeights[std::abs(r)] * (now[y * n + moved(x)] + now[moved(y) * n + x]);
    }
    return 2.0 * now[i] - before[i] + speed[i] * speed[i] * laplacian;
  };
  return checked<float>(
      {make_kernel("grids", "wave"), {n, n}, {32, 8}, cl_int(n), now, before, speed, next}, next,
      stepped, {1e-5});
}

Sampler boltzmann() {
  constexpr float kOmega = 0.8F;
  const size_t n = size(2048, 16);
  const auto in = random_values<float>(9 * n * n);
  const cl::Buffer out = filled_buffer(in.size() * sizeof(float));
  const auto direction = [](size_t q) {
    const size_t row = q / 3;
    return Vector{static_cast<double>(q % 3) - 1, static_cast<double>(row) - 1, 0};
  };
  const auto collided = [&](size_t i) {
    const auto pulled = [&](size_t q) {
      return in[(q * n + (i / n + n + 1 - q / 3) % n) * n + (i + n + 1 - q % 3) % n];
    };
    const double density = sum(9, pulled);
    Vector velocity{};
    for (size_t q = 0; q < 9; ++q) velocity = velocity + direction(q) * (pulled(q) / density);
    const size_t q = i / (n * n);
    const double weight = 4.0 / 9 / std::pow(4, direction(q).dot(direction(q)));
    const double along = 3 * direction(q).dot(velocity);
    const double equilibrium =
        weight * density * (1 + along + along * along / 2 - 1.5 * velocity.dot(velocity));
    return pulled(q) + kOmega * (equilibrium - pulled(q));
  };
  return checked<float>({make_kernel("grids", "boltzmann"), {n, n}, {}, cl_int(n), kOmega, in, out},
                        out, collided, {1e-5});
}

Sampler nbody() {
  const size_t n = size(1 << 15, 128);
  const auto bodies = random_values<float>(4 * n);
  const cl::Buffer out = filled_buffer(bodies.size() * sizeof(float));
  const auto component = [&](size_t i) {
    if (i % 4 == 3) return 0.0;
    return sum(n, [&](size_t k) {
      const Vector apart = position(bodies, k) - position(bodies, i / 4);
      const double square = apart.dot(apart) + 0.01;
      return (bodies[4 * k + i % 4] - bodies[i]) * bodies[4 * k + 3] /
             (square * std::sqrt(square) * static_cast<double>(n));
    });
  };
  return checked<float>(
      {make_kernel("particles", "nbody"), n, 128, bodies, out, cl::Local(128 * sizeof(cl_float4))},
      out, component, {1e-4});
}

Sampler lennard_jones() {
  constexpr cl_int kNeighbours = 48;
  const size_t n = size(1 << 19, 64);
  const auto atoms = random_values<float>(4 * n);
  auto neighbours = random_values<cl_uint>(kNeighbours * n);
  for (size_t k = 0; k < neighbours.size(); ++k) neighbours[k] = (k + neighbours[k] % 256) % n;
  const cl::Buffer out = filled_buffer(n * sizeof(float));
  const auto energy = [&](size_t i) {
    return sum(kNeighbours, [&](size_t k) {
      const auto [x, y, z] = position(atoms, neighbours[k * n + i]) - position(atoms, i);
      const Vector apart{std::remainder(x, 1), std::remainder(y, 1), std::remainder(z, 1)};
      const double sixth = std::pow(0.1 / (apart.dot(apart) + 0.1), 3);
      return 4 * sixth * (sixth - 1);
    });
  };
  return checked<float>(
      {make_kernel("particles", "lennard_jones"), n, {}, kNeighbours, atoms, neighbours, out}, out,
      energy, {1e-5});
}

double light_along(Vector origin, Vector direction, const std::vector<float>& spheres,
                   int bounces) {
  double nearest = INFINITY;
  Vector centre{};
  for (size_t k = 0; k < spheres.size() / 4; ++k) {
    const Vector offset = position(spheres, k) - origin;
    const double along = offset.dot(direction);
    const double inside = std::pow(spheres[4 * k + 3], 2) - offset.dot(offset) + along * along;
    const double distance = inside < 0 ? INFINITY : along - std::sqrt(inside);
    if (distance > 0.01 && distance < nearest) {
      nearest = distance;
      centre = position(spheres, k);
    }
  }
  if (std::isinf(nearest) || bounces == 0) return 0;
  const Vector point = origin + direction * nearest;
  const Vector normal = (point - centre).unit();
  const Vector reflected = direction - normal * (2 * direction.dot(normal));
  return 0.1 + std::max(normal.y, 0.0) + light_along(point, reflected, spheres, bounces - 1) / 4;
}

Sampler ray_trace() {
  constexpr cl_int kSpheres = 64;
  const size_t n = size(2048, 32);
  auto spheres = random_values<float>(4 * kSpheres);
  for (size_t k = 0; k < spheres.size(); ++k) {
    spheres[k] = k % 4 == 3 ? 0.3F + spheres[k] / 2 : 8 * spheres[k] + (k % 4 == 2 ? 6.0F : -4.0F);
  }
  const cl::Buffer out = filled_buffer(n * n * sizeof(float));
  const auto pixel = [&](size_t i) {
    const size_t row = i / n;
    const Vector place{static_cast<double>(i % n), static_cast<double>(row), 0};
    const Vector through = place * (1 / static_cast<double>(n)) + Vector{-0.5, -0.5, 1};
    return light_along({}, through.unit(), spheres, 3);
  };
  return checked<float>(
      {make_kernel("rendering", "ray_trace"), {n, n}, {16, 8}, kSpheres, spheres, out}, out, pixel,
      {.absolute = 2e-3, .outliers = 0.01});
}

Sampler mandelbrot() {
  constexpr cl_int kLimit = 256;
  const size_t n = size(2048, 16);
  const float step = 2.5F / static_cast<float>(n);
  const cl::Buffer out = filled_buffer(n * n * sizeof(cl_uint));
  const auto escape = [&](size_t i) {
    const size_t row = i / n;
    const float a = std::fma(static_cast<float>(i % n), step, -2.0F);
    const float b = std::fma(static_cast<float>(row), step, -1.25F);
    int count = 0;
    for (float x = 0, y = 0; count < kLimit && std::fma(x, x, y * y) < 4; ++count) {
      const float next = std::fma(x, x, std::fma(-y, y, a));
      y = std::fma(2 * x, y, b);
      x = next;
    }
    return count;
  };
  return checked<cl_uint>({make_kernel("rendering", "mandelbrot"), {n, n}, {}, kLimit, step, out},
                          out, escape);
}

}  // namespace

Catalogue physics_benchmarks() {
  return {{"kernel/jacobi", jacobi},
          {"kernel/wave", wave},
          {"kernel/boltzmann", boltzmann},
          {"kernel/nbody", nbody},
          {"kernel/lennard_jones", lennard_jones},
          {"kernel/ray_trace", ray_trace},
          {"kernel/mandelbrot", mandelbrot}};
}

}  // namespace culvert::benchmark

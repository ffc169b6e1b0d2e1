// The kernels of dense.cl, sparse.cl, spectral.cl and maths.cl.

#include <cmath>
#include <complex>
#include <numbers>

#include "benchmarks/worker/session.hpp"

namespace culvert::benchmark {
namespace {

using std::size_t;
using std::numbers::pi;

Sampler saxpy() {
  const size_t n = size(1 << 25, 1024);
  const auto x = random_values<float>(n);
  const auto y = random_values<float>(n);
  const cl::Buffer out = filled_buffer(n * sizeof(float));
  return checked<float>({make_kernel("dense", "saxpy"), n, {}, 2.5F, x, y, out}, out,
                        [&](size_t i) { return 2.5 * x[i] + y[i]; }, {1e-6});
}

Sampler sgemm() {
  const size_t n = size(2048, 64);
  const auto a = random_values<float>(n * n);
  const auto b = random_values<float>(n * n);
  const cl::Buffer c = filled_buffer(n * n * sizeof(float));
  return checked<float>(
      {make_kernel("dense", "sgemm"), {n / 4, n / 4}, {16, 16}, cl_int(n), a, b, c}, c,
      product_of(a, b, n), {1e-4});
}

Sampler dgemv() {
  const size_t rows = size(4096, 8);
  const size_t columns = size(4096, 300);
  const auto a = random_values<double>(rows * columns);
  const auto x = random_values<double>(columns);
  const cl::Buffer y = filled_buffer(rows * sizeof(double));
  const Launch launch(make_kernel("dense", "dgemv"), rows * 128, 128, cl_int(columns), a, x, y,
                      cl::Local(128 * sizeof(double)));
  const auto element = [&](size_t row) {
    return sum(columns, [&](size_t k) { return a[row * columns + k] * x[k]; });
  };
  return checked<double>(launch, y, element, {1e-12});
}

Sampler transpose() {
  const size_t n = size(6144, 64);
  const auto in = random_values<float>(n * n);
  const cl::Buffer out = filled_buffer(n * n * sizeof(float));
  return checked<float>(
      {make_kernel("dense", "transpose"), {n, n / 4}, {32, 8}, cl_int(n), in, out}, out,
      [&](size_t i) { return in[i % n * n + i / n]; });
}

/// Laplace's expansion along one row of a 6 x 6 matrix, over the columns not yet used.
double expand(const Reference& element, size_t row = 0, unsigned used = 0) {
  if (row == 6) return 1;
  double total = 0;
  double sign = 1;
  for (size_t column = 0; column < 6; ++column) {
    if ((used >> column & 1) != 0) continue;
    total += sign * element(row * 6 + column) * expand(element, row + 1, used | 1U << column);
    sign = -sign;
  }
  return total;
}

Sampler determinants() {
  const size_t n = size(1 << 20, 64);
  const auto matrices = random_values<float>(36 * n);
  const cl::Buffer out = filled_buffer(n * sizeof(float));
  const auto determinant = [&](size_t i) {
    return expand([&](size_t k) { return matrices[k * n + i] + (k % 7 == 0 ? 6.0 : 0.0); });
  };
  return checked<float>({make_kernel("dense", "determinants"), n, {}, matrices, out}, out,
                        determinant, {1e-5});
}

/// A column near the diagonal, as in a matrix from a mesh.
cl_uint banded(cl_uint random, size_t row, size_t rows) {
  return (row + random % 2048) % rows;
}

Sampler spmv_csr() {
  const size_t rows = size(1 << 19, 64);
  std::vector<cl_uint> starts = {0};
  for (const cl_uint bits : random_values<cl_uint>(rows)) {
    starts.push_back(starts.back() + bits % 64);
  }
  auto columns = random_values<cl_uint>(starts.back());
  for (size_t row = 0; row < rows; ++row) {
    for (size_t k = starts[row]; k < starts[row + 1]; ++k) {
      columns[k] = banded(columns[k], row, rows);
    }
  }
  const auto values = random_values<float>(columns.size());
  const auto x = random_values<float>(rows);
  const cl::Buffer y = filled_buffer(rows * sizeof(float));
  const auto element = [&](size_t row) {
    const size_t start = starts[row];
    return sum(starts[row + 1] - start,
               [&](size_t k) { return values[start + k] * x[columns[start + k]]; });
  };
  return checked<float>(
      {make_kernel("sparse", "spmv_csr"), rows * 8, 128, starts, columns, values, x, y}, y, element,
      {1e-5});
}

Sampler spmv_ell() {
  constexpr cl_int kWidth = 16;
  const size_t rows = size(1 << 20, 64);
  auto columns = random_values<cl_uint>(rows * kWidth);
  for (size_t k = 0; k < columns.size(); ++k) columns[k] = banded(columns[k], k, rows);
  const auto values = random_values<float>(columns.size());
  const auto x = random_values<float>(rows);
  const cl::Buffer y = filled_buffer(rows * sizeof(float));
  const auto element = [&](size_t row) {
    return sum(kWidth,
               [&](size_t k) { return values[k * rows + row] * x[columns[k * rows + row]]; });
  };
  return checked<float>(
      {make_kernel("sparse", "spmv_ell"), rows, {}, kWidth, columns, values, x, y}, y, element,
      {1e-5});
}

Sampler fft() {
  constexpr size_t kPoints = 512;
  const size_t n = kPoints * size(16384, 1);
  const auto in = random_values<float>(2 * n);
  const cl::Buffer out = filled_buffer(2 * n * sizeof(float));
  const auto part = [&](size_t i) {
    const float* points = &in[i - i % (2 * kPoints)];
    const size_t frequency = i / 2 % kPoints;
    return sum(kPoints, [&](size_t k) {
      const auto term = std::complex<double>(points[2 * k], points[2 * k + 1]) *
                        std::polar(1.0, -2 * pi * static_cast<double>(frequency * k) / kPoints);
      return i % 2 == 0 ? term.real() : term.imag();
    });
  };
  return checked<float>({make_kernel("spectral", "fft"), n / 2, kPoints / 2, in, out}, out, part,
                        {2e-4});
}

Sampler dct() {
  const size_t n = size(4096, 16);
  std::vector<float> basis;
  for (int frequency = 0; frequency < 8; ++frequency) {
    const double scale = frequency == 0 ? std::sqrt(0.125) : 0.5;
    for (int k = 0; k < 8; ++k) {
      basis.push_back(scale * std::cos((2 * k + 1) * frequency * pi / 16));
    }
  }
  const auto in = random_values<float>(n * n);
  const cl::Buffer out = filled_buffer(n * n * sizeof(float));
  const auto coefficient = [&](size_t i) {
    const size_t u = i % 8;
    const size_t v = i / n % 8;
    const float* block = &in[i - v * n - u];
    return sum(64, [&](size_t k) {
      return basis[u * 8 + k % 8] * basis[v * 8 + k / 8] * block[k / 8 * n + k % 8];
    });
  };
  return checked<float>({make_kernel("spectral", "dct"), {n, n}, {8, 8}, basis, in, out}, out,
                        coefficient, {1e-5});
}

Sampler black_scholes() {
  const size_t n = size(1 << 22, 256);
  const auto prices = random_values<float>(n);
  const auto terms = random_values<float>(n);
  const cl::Buffer out = filled_buffer(n * sizeof(float));
  const auto normal = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const auto mean_price = [&](size_t i) {
    const double price = 0.5 + prices[i];
    const double years = 0.25 + terms[i];
    return sum(16, [&](size_t k) {
      const double spread = 0.05 * static_cast<double>(k + 1) * std::sqrt(years);
      const double d = (std::log(price) + 0.03 * years) / spread + spread / 2;
      return (price * normal(d) - std::exp(-0.03 * years) * normal(d - spread)) / 16;
    });
  };
  return checked<float>({make_kernel("maths", "black_scholes"), n, {}, prices, terms, out}, out,
                        mean_price, {1e-5});
}

Sampler tone_map() {
  const size_t n = size(1 << 24, 1024);
  const auto in = random_values<float>(n);
  const cl::Buffer out = filled_buffer(n * sizeof(float));
  const auto tone = [&](size_t i) {
    return std::pow(std::tanh(std::log1p(std::exp2(8.0 * in[i] - 4))), 1 / 2.2);
  };
  return checked<float>({make_kernel("maths", "tone_map"), n / 4, {}, in, out}, out, tone, {1e-5});
}

Sampler harmonics() {
  const size_t n = size(1 << 22, 256);
  const auto phases = random_values<float>(n);
  const cl::Buffer out = filled_buffer(n * sizeof(float));
  const auto series = [&](size_t i) {
    return sum(32, [&](size_t term) {
      const auto k = static_cast<double>(term + 1);
      return std::sin(k * phases[i]) / k + std::cos(2 * k * phases[i]) / (k * k);
    });
  };
  return checked<float>({make_kernel("maths", "harmonics"), n, {}, phases, out}, out, series,
                        {1e-5});
}

Sampler haversine() {
  const size_t n = size(1 << 23, 256);
  const auto from = random_values<double>(2 * n);
  const auto to = random_values<double>(2 * n);
  const cl::Buffer out = filled_buffer(n * sizeof(double));
  const auto angle = [&](size_t i) {
    const double a = from[2 * i];
    const double b = to[2 * i];
    return std::acos(std::sin(a) * std::sin(b) +
                     std::cos(a) * std::cos(b) * std::cos(to[2 * i + 1] - from[2 * i + 1]));
  };
  return checked<double>({make_kernel("maths", "haversine"), n, {}, from, to, out}, out, angle,
                         {1e-10});
}

}  // namespace

Catalogue algebra_benchmarks() {
  return {{"kernel/saxpy", saxpy},
          {"kernel/sgemm", sgemm},
          {"kernel/dgemv", dgemv},
          {"kernel/transpose", transpose},
          {"kernel/determinants", determinants},
          {"kernel/spmv_csr", spmv_csr},
          {"kernel/spmv_ell", spmv_ell},
          {"kernel/fft", fft},
          {"kernel/dct", dct},
          {"kernel/black_scholes", black_scholes},
          {"kernel/tone_map", tone_map},
          {"kernel/harmonics", harmonics},
          {"kernel/haversine", haversine}};
}

}  // namespace culvert::benchmark

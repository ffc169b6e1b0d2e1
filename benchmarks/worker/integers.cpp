// The kernels of ordering.cl and hashing.cl.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "benchmarks/worker/session.hpp"

namespace culvert::benchmark {
namespace {

using std::rotl;
using std::rotr;
using std::size_t;
using Words = std::vector<cl_uint>;

Sampler bitonic_sort() {
  constexpr size_t kRun = 512;
  const size_t n = kRun * size(16384, 1);
  const Words in = random_values<cl_uint>(n);
  const cl::Buffer out = filled_buffer(n * sizeof(cl_uint));
  const auto ranked = [&](size_t i) {
    Words run(in.data() + i / kRun * kRun, in.data() + (i / kRun + 1) * kRun);
    std::ranges::sort(run);
    return run[i % kRun];
  };
  return checked<cl_uint>({make_kernel("ordering", "bitonic_sort"), n / 2, kRun / 2, in, out}, out,
                          ranked);
}

Sampler scan() {
  constexpr size_t kRun = 1024;
  const size_t n = kRun * size(32768, 2);
  const Words in = random_values<cl_uint>(n);
  const cl::Buffer out = filled_buffer(n * sizeof(cl_uint));
  return checked<cl_uint>(
      {make_kernel("ordering", "scan"), n / 4, kRun / 4, in, out, cl::Local(kRun)}, out,
      [&](size_t i) { return std::accumulate(in.data() + i / kRun * kRun, &in[i] + 1, 0U); });
}

Sampler histogram() {
  const size_t n = size(1 << 25, 2048);
  const Words words = random_values<cl_uint>(n);
  std::array<cl_uint, 256> counts{};
  for (const std::byte byte : std::as_bytes(std::span(words))) ++counts[static_cast<size_t>(byte)];
  const cl::Buffer bins = filled_buffer(sizeof(counts), 0);
  return checked<cl_uint>(
      {make_kernel("ordering", "histogram"), 256 * size(2048, 2), 256, cl_uint(n), words, bins},
      bins, [&](size_t bin) { return counts[bin]; });
}

Sampler binary_search() {
  const size_t n = size(1 << 22, 512);
  Words sorted = random_values<cl_uint>(n);
  const size_t gap = UINT32_MAX / n;
  for (size_t i = 0; i < n; ++i) sorted[i] = i * gap + sorted[i] % gap;
  const Words keys = random_values<cl_uint>(n);
  const cl::Buffer out = filled_buffer(n * sizeof(cl_uint));
  return checked<cl_uint>(
      {make_kernel("ordering", "binary_search"), n, {}, cl_uint(n), sorted, keys, out}, out,
      [&](size_t i) { return std::ranges::lower_bound(sorted, keys[i]) - sorted.begin(); });
}

Sampler nearest_colour() {
  constexpr cl_int kColours = 64;
  const size_t n = size(1 << 22, 256);
  const auto palette = random_values<cl_uchar>(4 * kColours);
  const auto pixels = random_values<cl_uchar>(4 * n);
  const cl::Buffer out = filled_buffer(n);
  const auto nearest = [&](size_t i) {
    std::array<double, kColours> squares{};
    for (size_t k = 0; k < palette.size(); ++k) {
      squares[k / 4] += std::pow(pixels[4 * i + k % 4] - palette[k], 2);
    }
    return std::ranges::min_element(squares) - squares.begin();
  };
  return checked<cl_uchar>(
      {make_kernel("ordering", "nearest_colour"), n, {}, kColours, palette, pixels, out}, out,
      nearest);
}

/// The fractions of the cube roots of the first 64 primes, then of the square roots of eight.
Words sha256_constants() {
  Words primes;
  for (cl_uint n = 2; primes.size() < 64; ++n) {
    if (std::ranges::none_of(primes, [&](cl_uint prime) { return n % prime == 0; })) {
      primes.push_back(n);
    }
  }
  Words constants;
  for (size_t i = 0; i < 72; ++i) {
    const double root = i < 64 ? std::cbrt(primes[i]) : std::sqrt(primes[i - 64]);
    constants.push_back(static_cast<cl_uint>(std::ldexp(root - std::floor(root), 32)));
  }
  return constants;
}

cl_uint sha256_first_word(cl_uint message, const Words& constants) {
  std::array<cl_uint, 64> w = {message, 0x80000000};
  w[15] = 32;
  for (size_t t = 16; t < 64; ++t) {
    const cl_uint a = w[t - 15];
    const cl_uint b = w[t - 2];
    w[t] = w[t - 16] + (rotr(a, 7) ^ rotr(a, 18) ^ a >> 3) + w[t - 7] +
           (rotr(b, 17) ^ rotr(b, 19) ^ b >> 10);
  }
  std::array<cl_uint, 8> state{};
  std::copy_n(&constants[64], 8, state.begin());
  for (size_t t = 0; t < 64; ++t) {
    const auto [a, b, c, d, e, f, g, h] = state;
    const cl_uint first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + constants[t] + w[t];
    const cl_uint second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    state = {first + second, a, b, c, d + first, e, f, g};
  }
  return state[0] + constants[64];
}

Sampler sha256() {
  const size_t n = size(1 << 23, 128);
  const Words constants = sha256_constants();
  const cl::Buffer out = filled_buffer(n * sizeof(cl_uint));
  return checked<cl_uint>({make_kernel("hashing", "sha256"), n, {}, constants, out}, out,
                          [&](size_t i) { return sha256_first_word(i, constants); });
}

Sampler chacha20() {
  const size_t n = size(1 << 21, 64);
  const Words key = random_values<cl_uint>(16);
  const cl::Buffer out = filled_buffer(n * sizeof(cl_uint16));
  const auto word = [&](size_t i) {
    Words initial = key;
    initial[12] += i / 16;
    Words x = initial;
    for (size_t quarter = 0; quarter < 80; ++quarter) {
      // Rounds take columns and diagonals in turn.
      const auto at = [&](size_t row) -> cl_uint& {
        return x[4 * row + (quarter + row * (quarter / 4 % 2)) % 4];
      };
      for (const auto& [first, second] : {std::pair(16, 12), std::pair(8, 7)}) {
        at(3) = rotl(at(3) ^ (at(0) += at(1)), first);
        at(1) = rotl(at(1) ^ (at(2) += at(3)), second);
      }
    }
    return x[i % 16] + initial[i % 16];
  };
  return checked<cl_uint>({make_kernel("hashing", "chacha20"), n, {}, key, out}, out, word);
}

Sampler monte_carlo() {
  constexpr cl_int kThrows = 256;
  const size_t n = size(1 << 20, 64);
  const cl::Buffer out = filled_buffer(n * sizeof(cl_uint));
  const auto hits = [&](size_t i) {
    return sum(kThrows, [&](size_t k) {
      const std::uint64_t state = (i << 32) + (k + 1) * 0x9E3779B97F4A7C15;
      const auto product = static_cast<__uint128_t>(state) * (state ^ 0xD1B54A32D192ED03);
      const auto bits = static_cast<std::uint64_t>(product ^ product >> 64);
      return (bits >> 49) * (bits >> 49) + (bits & 0x7FFF) * (bits & 0x7FFF) < 1 << 30;
    });
  };
  return checked<cl_uint>({make_kernel("hashing", "monte_carlo"), n, {}, kThrows, out}, out, hits);
}

}  // namespace

Catalogue integer_benchmarks() {
  return {{"kernel/bitonic_sort", bitonic_sort},
          {"kernel/scan", scan},
          {"kernel/histogram", histogram},
          {"kernel/binary_search", binary_search},
          {"kernel/nearest_colour", nearest_colour},
          {"kernel/sha256", sha256},
          {"kernel/chacha20", chacha20},
          {"kernel/monte_carlo", monte_carlo}};
}

}  // namespace culvert::benchmark

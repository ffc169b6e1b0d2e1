#pragma once

#include <array>
#include <numeric>

#include "benchmarks/worker/benchmark.hpp"

namespace culvert::benchmark {

/// The arguments and the result of a kernel of sub_groups.cl, which CUDA runs too.
template <typename Value>
struct SubGroupSum {
  static constexpr std::size_t kLanes = 32;
  static constexpr std::size_t kGroup = 256;
  static constexpr double kError = std::is_integral_v<Value> ? 0 : 1e-4;

  double expected(std::size_t index) const {
    std::array<Value, kLanes> lanes{};
    std::iota(lanes.begin(), lanes.end(), static_cast<Value>(index % kGroup - index % kLanes));
    for (int round = 0; round < rounds; ++round) {
      const Value total = std::accumulate(lanes.begin(), lanes.end(), Value{});
      for (Value& lane : lanes) lane = own * lane + all * total;
    }
    return lanes[index % kLanes];
  }

  const char* kernel;
  Value own;
  Value all;
  int rounds = static_cast<int>(size(256, 3));
  std::size_t items = kGroup * size(8192, 1);
};

/// Each value tends to the mean, so that rounding errors stay small.
inline SubGroupSum<float> float_sum() {
  return {"float_sum", 0.5F, 1.0F / 64};
}

inline SubGroupSum<unsigned> uint_sum() {
  return {"uint_sum", 3, 5};
}

}  // namespace culvert::benchmark

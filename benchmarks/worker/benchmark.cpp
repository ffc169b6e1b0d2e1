#include "benchmarks/worker/benchmark.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

namespace culvert::benchmark {

void compare(std::size_t count, const Reference& actual, const Reference& expected,
             const Tolerance& tolerance) {
  const std::size_t probes = std::min<std::size_t>(count, 1024);
  std::size_t misses = 0;
  for (std::size_t probe = 0; probe < probes; ++probe) {
    std::size_t index = probe;
    if (probes < count && probe > 0) index = probe == 1 ? count - 1 : scramble(probe) % count;
    const double wanted = expected(index);
    const double allowed = tolerance.absolute + tolerance.relative * (1 + std::abs(wanted));
    if (std::abs(actual(index) - wanted) <= allowed) continue;
    if (static_cast<double>(++misses) > tolerance.outliers * static_cast<double>(probes)) {
      throw std::runtime_error(
          fmt::format("element {} is {}, and not {}", index, actual(index), wanted));
    }
  }
}

Sampler time_commands(std::function<void()> enqueue, std::function<void()> finish) {
  constexpr double kSampleMicroseconds = 10'000;
  const double once = options.tiny ? kSampleMicroseconds : time_each(1, enqueue, finish);
  const auto count = static_cast<std::size_t>(std::ceil(kSampleMicroseconds / once));
  return [count, enqueue = std::move(enqueue), finish = std::move(finish)] {
    return time_each(count, enqueue, finish);
  };
}

std::string read_source(const std::string& file) {
  const std::filesystem::path path = options.kernels / file;
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf())) {
    throw std::runtime_error("cannot read " + path.string());
  }
  return text.str();
}

std::uint64_t scramble(std::uint64_t bits) {
  bits *= 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return bits ^ bits >> 32;
}

double resident_memory() {
  double total = 0;
  double resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE)) / (1 << 20);
}

}  // namespace culvert::benchmark

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace culvert::runtime {

struct Range {
  std::size_t offset = 0;
  std::size_t size = 0;

  std::size_t end() const noexcept { return offset + size; }
  bool overlaps(const Range& other) const noexcept {
    return offset < other.end() && other.offset < end();
  }
};

/// Gives each byte of an allocation a set of bits, kept as runs of equal sets.
class RangeMap {
 public:
  using Bits = std::uint64_t;

  struct Run {
    Range range;
    Bits bits;
  };

  RangeMap(std::size_t size, Bits bits) : size_(size), starts_{{0, bits}} {}

  /// Whether every byte has just these bits. It takes constant time.
  bool is_all(Bits bits) const noexcept {
    return starts_.size() == 1 && starts_.begin()->second == bits;
  }
  /// The runs that cover `range`, cut to it.
  std::vector<Run> runs(Range range) const;
  void set(Range range, Bits bits);

 private:
  std::size_t size_;
  std::map<std::size_t, Bits> starts_;
};

}  // namespace culvert::runtime

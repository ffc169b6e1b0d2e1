#include "lib/runtime/memory/region.hpp"

#include <algorithm>

namespace culvert::runtime {

Region::Region(const std::array<std::size_t, 3>& origin, const cuda::Extent& extent,
               std::size_t row_pitch, std::size_t slice_pitch, const char* what)
    : extent_(extent), row_pitch_(row_pitch ? row_pitch : extent.bytes) {
  const auto multiply_add = [&](std::size_t count, std::size_t pitch, std::size_t base) {
    std::size_t result = 0;
    require(!__builtin_mul_overflow(count, pitch, &result) &&
                !__builtin_add_overflow(result, base, &result),
            CL_INVALID_VALUE, "the region of the {} reaches past the end of the address space",
            what);
    return result;
  };
  require(row_pitch_ >= extent.bytes, CL_INVALID_VALUE,
          "the {}'s row pitch, {}, is less than the {} bytes of a row", what, row_pitch_,
          extent.bytes);
  const std::size_t slice_bytes = multiply_add(extent.rows, row_pitch_, 0);
  slice_pitch_ = slice_pitch ? slice_pitch : slice_bytes;
  require(slice_pitch_ >= slice_bytes, CL_INVALID_VALUE,
          "the {}'s slice pitch, {}, is less than the {} bytes of a slice", what, slice_pitch_,
          slice_bytes);

  const auto offset_of = [&](std::size_t x, std::size_t y, std::size_t z) {
    return multiply_add(z, slice_pitch_, multiply_add(y, row_pitch_, x));
  };
  range_ = {offset_of(origin[0], origin[1], origin[2]),
            offset_of(extent.bytes, extent.rows - 1, extent.slices - 1)};
  multiply_add(1, range_.size, range_.offset);
}

Region Region::shifted(std::size_t bytes) const noexcept {
  Region region = *this;
  region.range_.offset += bytes;
  return region;
}

Range Region::row_ending_after(std::size_t offset) const noexcept {
  if (range_.size == 0 || offset >= range_.end()) return {};
  const std::size_t inside = offset - std::min(offset, range_.offset);
  std::size_t slice = inside / slice_pitch_;
  std::size_t row = inside % slice_pitch_ / row_pitch_;
  if (inside % slice_pitch_ % row_pitch_ >= extent_.bytes) ++row;
  if (row >= extent_.rows) {
    row = 0;
    ++slice;
  }
  return {range_.offset + slice * slice_pitch_ + row * row_pitch_, extent_.bytes};
}

bool Region::overlaps(const Region& other) const noexcept {
  // Each skips ahead to the other's next row, until two rows meet or one region runs out.
  for (Range own = row_ending_after(0); own.size > 0;) {
    const Range theirs = other.row_ending_after(own.offset);
    if (theirs.size == 0) return false;
    if (theirs.overlaps(own)) return true;
    own = row_ending_after(theirs.offset);
  }
  return false;
}

}  // namespace culvert::runtime

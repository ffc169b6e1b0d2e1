#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "lib/cuda/driver.hpp"

namespace culvert::cuda {

/// The size of a transfer, whether it is linear, rectangular or an image's.
struct Extent {
  std::size_t bytes = 0;  ///< In a row.
  std::size_t rows = 1;
  std::size_t slices = 1;

  std::size_t volume() const noexcept { return bytes * rows * slices; }
};

/// One end of a transfer: where its first byte is, and how its rows lie.
struct Place {
  enum class Kind : std::uint8_t {
    device,    ///< Managed memory too.
    array,     ///< A CUDA array, which has an origin and no address.
    pinned,    ///< Host memory that the GPU can reach.
    pageable,  ///< Host memory that it cannot.
  };

  Kind kind = Kind::device;
  CUdeviceptr address = 0;
  std::size_t row_pitch = 0;    ///< Unused if there is one row in all.
  std::size_t slice_pitch = 0;  ///< Unused if there is one slice.
  CUarray array = nullptr;
  std::array<std::size_t, 3> origin{};  ///< In an array, with x in bytes.

  bool on_host() const noexcept { return kind == Kind::pinned || kind == Kind::pageable; }
  std::byte* host_pointer() const noexcept { return reinterpret_cast<std::byte*>(address); }

  Place moved(std::size_t bytes, std::size_t rows = 0, std::size_t slices = 0) const noexcept {
    Place place = *this;
    if (kind == Kind::array) {
      place.origin = {origin[0] + bytes, origin[1] + rows, origin[2] + slices};
    } else {
      place.address += bytes + rows * row_pitch + slices * slice_pitch;
    }
    return place;
  }
  Place pitched(std::size_t row, std::size_t slice) const noexcept {
    Place place = *this;
    place.row_pitch = row;
    place.slice_pitch = slice;
    return place;
  }
  /// With no gaps between the rows of `extent`.
  Place packed(const Extent& extent) const noexcept {
    return pitched(extent.bytes, extent.bytes * extent.rows);
  }
};

inline Place pageable_place(const void* pointer) noexcept {
  return {Place::Kind::pageable, reinterpret_cast<CUdeviceptr>(pointer)};
}

/// What the application's `size` bytes at `pointer` are, whoever allocated them.
Place classify(const void* pointer, std::size_t size) noexcept;

}  // namespace culvert::cuda

#pragma once

// From the addresses that a warp computed to host memory, with every check.

#include "simulator/ptx/machine/warp.hpp"

namespace culvert::simulator::ptx {

enum class Use { kRead, kWrite, kAtomic };

struct Access {
  Space space;
  Operand base;
  int64_t offset;
  uint32_t size;  ///< A power of two, which the address must be a multiple of.
  Use use;
  uint32_t unused_end = 0;  ///< So many of its last bytes need not exist. Only for `resolve_one`.
};

using Pointers = Row<std::byte*>;

/// Where each of `lanes` accesses. Faults unless all of them may.
Pointers resolve(Warp& warp, const Access& access, Lanes lanes);

/// The same for one lane.
std::byte* resolve_one(Warp& warp, const Access& access, int lane);

/// What turns an address in `space` into a generic one.
uint64_t window_base(const Program& program, Space space);

/// The space that a generic address points into.
Space space_of(const Program& program, uint64_t address);

}  // namespace culvert::simulator::ptx

#include "simulator/ptx/machine/addressing.hpp"

#include <fmt/format.h>

#include "simulator/ptx/machine/block.hpp"
#include "simulator/ptx/machine/grid.hpp"

namespace culvert::simulator::ptx {
namespace {

/// A run of valid addresses, and the host memory behind them.
struct Region {
  Space space = Space::kGlobal;
  uint64_t begin = 0;
  uint64_t size = 0;
  const std::byte* host = nullptr;
  uint64_t lane_stride = 0;  ///< Local memory is different memory for each lane.
  bool writable = false;

  bool holds(uint64_t address, uint32_t bytes) const {
    return size >= bytes && address - begin <= size - bytes;
  }
  bool allows(Use use) const {
    return use == Use::kRead || (writable && (use != Use::kAtomic || space != Space::kLocal));
  }
  std::byte* pointer(uint64_t address, uint64_t lane) const {
    return reinterpret_cast<std::byte*>(reinterpret_cast<uint64_t>(host) + (address - begin) +
                                        lane * lane_stride);
  }
};

/// `stack_top` bounds local memory.
[[gnu::always_inline]] inline Region find_region(Warp& warp, Space space, uint64_t address,
                                                 uint32_t stack_top) {
  Grid& grid = warp.grid();
  uint64_t window = 0;
  if (space == Space::kGeneric) {
    space = space_of(grid.program, address);
    window = window_base(grid.program, space);
  }
  switch (space) {
    case Space::kGeneric:
    case Space::kGlobal: {
      const Allocation* found = grid.find_allocation(address);
      if (found == nullptr) return {};
      return {space, found->begin, found->size, found->host(), 0, found->writable};
    }
    case Space::kShared:
      return {space,
              window + grid.program.shared_origin(),
              grid.shared_bytes,
              warp.block().shared_memory().data(),
              0,
              true};
    case Space::kLocal:
      return {space, window + kLocalOrigin, stack_top, warp.stack(0), grid.stack_bytes, true};
    case Space::kConstant:
      return {space, window, grid.program.constant_bank.size, grid.program.constant_bank.host()};
    case Space::kParameter:
      return {space, window, grid.launch.parameters.size(), grid.launch.parameters.data()};
  }
  return {};
}

bool is_small(Space space) {
  return space != Space::kGeneric && space != Space::kGlobal;
}

uint64_t address_of(const Warp& warp, const Access& access, int lane) {
  // The hardware addresses the small spaces with 32 bits.
  return (warp.cell(access.base, lane) + access.offset) &
         low_bits(is_small(access.space) ? 32 : 64);
}

/// Points every lane into `region`. Returns whether `lanes` are all within it, and aligned.
template <typename Cell>
bool place(const Cell* __restrict bases, const Access& access, const Region& region, Lanes lanes,
           Pointers& pointers) {
  const Cell displacement = access.offset - region.begin;
  const Cell last = region.size - access.size;
  const auto host = reinterpret_cast<uint64_t>(region.host);
  // Without branches, so that it is vectorised: a lane outside sets the top bit of either.
  Cell offsets = 0;
  Cell margins = 0;
  const auto visit = [&](auto is_active) {
    for (Cell lane = 0; lane < kWarpSize; ++lane) {
      const Cell offset = (bases[lane] + displacement) & -Cell{is_active(lane)};
      offsets |= offset;
      margins |= last - offset;
      pointers[lane] = reinterpret_cast<std::byte*>(host + offset);
    }
  };
  lanes == kAllLanes ? visit([](Cell) { return 1U; })
                     : visit([&](Cell lane) { return Cell{lanes} >> lane & 1; });
  if (region.lane_stride != 0) {
    for (int lane = 0; lane < kWarpSize; ++lane) pointers[lane] += lane * region.lane_stride;
  }
  return std::countl_one(offsets | margins) == 0 &&
         ((offsets | region.begin) & (access.size - 1)) == 0;
}

/// The usual case, in which every lane is in the first one's region.
bool resolve_together(Warp& warp, const Access& access, Lanes lanes, Pointers& pointers) {
  const uint64_t first = address_of(warp, access, first_lane(lanes));
  const Frame& frame = warp.frame();
  const Region region =
      find_region(warp, access.space, first, frame.base + frame.function->frame_bytes);
  if (!region.holds(first, access.size) || !region.allows(access.use)) return false;
  if (access.base.wide) {
    return place(warp.row<uint64_t>(access.base), access, region, lanes, pointers);
  }
  return is_small(access.space) &&
         place(warp.row<uint32_t>(access.base), access, region, lanes, pointers);
}

}  // namespace

std::byte* resolve_one(Warp& warp, const Access& access, int lane) {
  const uint64_t address = address_of(warp, access, lane);
  const auto fail = [&](FaultKind kind, std::string_view why) {
    constexpr std::string_view kUses[] = {"read", "write", "atomic update"};
    warp.fail(
        kind, lane,
        fmt::format("the {}-byte {} at {} address {:#x} {}", access.size,
                    kUses[static_cast<int>(access.use)], space_name(access.space), address, why),
        address);
  };
  const Region region = find_region(warp, access.space, address, warp.frame().top[lane]);
  if (!region.holds(address, access.size - access.unused_end)) {
    fail(FaultKind::kIllegalAddress,
         region.space == Space::kGlobal && region.size == 0
             ? "is in no live allocation"
             : fmt::format("is outside the {} bytes of {} memory at {:#x}", region.size,
                           space_name(region.space), region.begin));
  }
  if ((address & (access.size - 1)) != 0) fail(FaultKind::kMisalignedAddress, "is misaligned");
  if (!region.allows(access.use)) {
    if (region.writable) fail(FaultKind::kInvalidAddressSpace, "is in local memory");
    fail(FaultKind::kIllegalAddress, "is in read-only memory");
  }
  return region.pointer(address, lane);
}

Pointers resolve(Warp& warp, const Access& access, Lanes lanes) {
  Pointers pointers;
  if (std::has_single_bit(lanes) || !resolve_together(warp, access, lanes, pointers)) {
    for (const int lane : EachLane{lanes}) pointers[lane] = resolve_one(warp, access, lane);
  }
  return pointers;
}

uint64_t window_base(const Program& program, Space space) {
  switch (space) {
    case Space::kShared: return kSharedWindow;
    case Space::kLocal: return kLocalWindow;
    case Space::kParameter: return kParameterWindow;
    case Space::kConstant: return program.constant_bank.begin;
    default: return 0;
  }
}

Space space_of(const Program& program, uint64_t address) {
  if (address - kSharedWindow < kWindowSize) return Space::kShared;
  if (address - kLocalWindow < kWindowSize) return Space::kLocal;
  if (address - kParameterWindow < kWindowSize) return Space::kParameter;
  if (address - program.constant_bank.begin < program.constant_bank.size) return Space::kConstant;
  return Space::kGlobal;
}

}  // namespace culvert::simulator::ptx

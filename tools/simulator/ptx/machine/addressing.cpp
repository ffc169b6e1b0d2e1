#include "tools/simulator/ptx/machine/addressing.hpp"

#include <fmt/format.h>

#include "tools/simulator/ptx/machine/block.hpp"
#include "tools/simulator/ptx/machine/grid.hpp"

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
Region find_region(Warp& warp, Space space, uint64_t address, uint32_t stack_top) {
  Grid& grid = warp.grid();
  switch (space) {
    case Space::kGeneric: {
      const Space actual = space_of(grid.program, address);
      const uint64_t base = window_base(grid.program, actual);
      Region region = find_region(warp, actual, address - base, stack_top);
      region.begin += base;
      return region;
    }
    case Space::kGlobal: {
      const Allocation* found = grid.find_allocation(address);
      if (found == nullptr) return {};
      return {space, found->begin, found->size, found->host(), 0, found->writable};
    }
    case Space::kShared:
      return {space,
              grid.program.shared_origin(),
              grid.shared_bytes,
              warp.block().shared_memory().data(),
              0,
              true};
    case Space::kLocal:
      return {space, kLocalOrigin, stack_top, warp.stack(0), grid.stack_bytes, true};
    case Space::kConstant:
      return {space, 0, grid.program.constant_bank.size, grid.program.constant_bank.host()};
    case Space::kParameter:
      return {space, 0, grid.launch.parameters.size(), grid.launch.parameters.data()};
  }
  return {};
}

/// The hardware addresses the small spaces with 32 bits.
uint64_t address_mask(Space space) {
  return low_bits(space == Space::kGeneric || space == Space::kGlobal ? 64 : 32);
}

}  // namespace

std::byte* resolve_one(Warp& warp, const Access& access, int lane) {
  const uint64_t address =
      (warp.cell(access.base, lane) + access.offset) & address_mask(access.space);
  const auto fail = [&](FaultKind kind, std::string_view why) {
    constexpr std::string_view kUses[] = {"read", "write", "atomic update"};
    warp.fail(
        kind, lane,
        fmt::format("the {}-byte {} at {} address {:#x} {}", access.size,
                    kUses[static_cast<int>(access.use)], space_name(access.space), address, why),
        address);
  };
  const Region region = find_region(warp, access.space, address, warp.frame().top[lane]);
  if (!region.holds(address, access.size)) {
    fail(FaultKind::kIllegalAddress,
         region.space == Space::kGlobal && region.size == 0
             ? "is in no live allocation"
             : fmt::format("is outside the {} bytes of {} memory at {:#x}", region.size,
                           space_name(region.space), region.begin));
  }
  if (address % access.size != 0) fail(FaultKind::kMisalignedAddress, "is misaligned");
  if (!region.allows(access.use)) {
    if (region.writable) fail(FaultKind::kInvalidAddressSpace, "is in local memory");
    fail(FaultKind::kIllegalAddress, "is in read-only memory");
  }
  return region.pointer(address, lane);
}

Pointers resolve(Warp& warp, const Access& access, Lanes lanes) {
  const uint64_t kept = address_mask(access.space);
  Row<uint64_t> addresses;
  const auto compute = [&, offset = access.offset](const auto* bases) {
    for (int lane = 0; lane < kWarpSize; ++lane) addresses[lane] = (bases[lane] + offset) & kept;
  };
  access.base.wide ? compute(warp.row<uint64_t>(access.base))
                   : compute(warp.row<uint32_t>(access.base));

  // Nearly always, every lane is in the first one's region.
  Pointers pointers;
  const uint64_t first = addresses[first_lane(lanes)];
  const Frame& frame = warp.frame();
  const Region region =
      find_region(warp, access.space, first, frame.base + frame.function->frame_bytes);
  if (region.holds(first, access.size) && region.allows(access.use)) {
    const uint64_t last = region.size - access.size;
    const uint64_t misalignment = access.size - 1;
    uint64_t faults = 0;
    for (uint64_t lane = 0; lane < kWarpSize; ++lane) {
      const uint64_t offset = addresses[lane] - region.begin;
      const uint64_t outside = (offset | (last - offset)) >> 63;
      faults |= (outside | (addresses[lane] & misalignment)) & -(uint64_t{lanes} >> lane & 1);
      pointers[lane] = region.pointer(addresses[lane], lane);
    }
    if (faults == 0) return pointers;
  }
  for (const int lane : EachLane{lanes}) pointers[lane] = resolve_one(warp, access, lane);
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

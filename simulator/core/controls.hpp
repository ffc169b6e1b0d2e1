#pragma once

#include <array>
#include <cstdint>

namespace culvert::simulator {

/// What the environment can change. controls.cpp gives each field's variable, and the profiles,
/// which stand for kinds of machine.
struct Controls {
  std::uint64_t devices = 1;
  std::uint64_t memory = 1ULL << 30;
  std::uint64_t architecture = 90;
  std::uint64_t multiprocessors = 4;  ///< Few, since programs size their work by it.
  std::uint64_t driver_version = 13000;
  std::uint64_t peer_access = 1;
  std::uint64_t corrupt_peers = 0;
  std::uint64_t virtual_memory = 1;
  std::uint64_t pinned_memory = 1ULL << 40;
  std::uint64_t compute_mode = 0;
  std::uint64_t taken_devices = 0;
  std::uint64_t clock_rate = 1'000'000;
  std::uint64_t seed = 0;
  std::uint64_t failing_call = 0;
  std::uint64_t log = 0;

  // Only profiles set these.
  /// Of the second and third devices, if they are unlike the first.
  std::array<std::uint64_t, 2> other_architectures{};
  bool integrated = false;
  /// Whether kernels and copies reach all of the process's memory, through the host's page tables.
  bool pageable_access = false;
  /// Whether kernels reach it by page faults instead, which copies do not. Linux calls this HMM.
  bool pageable_faults = false;
  bool concurrent_managed_access = true;
};

/// The controls of this process, read at first use.
const Controls& controls();

}  // namespace culvert::simulator

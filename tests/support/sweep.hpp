#pragma once

// Running a workload again and again, with the first of something failing, then the second, and so
// on, until it runs to its end first.

#include "lib/support/error.hpp"
#include "tests/support/fixture.hpp"

namespace culvert::test {

std::size_t open_descriptors();

/// Runs a workload while something is set to fail. It must pass each code to `check` or `create`.
using Trial = std::function<void(const std::function<void()>& workload)>;
/// Sets the scene, gives one workload to the trial, and checks that nothing was lost.
using Round = std::function<void(const Trial&)>;

/// Each runs in a child process with `environment`, and expects legal codes and no leak.
void sweep_host_allocations(const Environment& environment, const Round& round);
void sweep_cuda_calls(const Environment& environment, const Round& round);

}  // namespace culvert::test

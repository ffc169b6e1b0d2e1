#pragma once

// Running a workload again and again, with the first of something failing, then the second, and so
// on, until it runs to its end first.

#include <source_location>

#include "lib/support/error.hpp"
#include "tests/support/fixture.hpp"

namespace culvert::test {

/// A workload makes its calls through these two, which end it with an Error that has the code.
inline void ok(cl_int code, std::source_location where = std::source_location::current()) {
  require(code == CL_SUCCESS, code, "the call on line {} failed", where.line());
}

template <typename Function, typename... Arguments>
auto make(Function function, const Arguments&... arguments) {
  cl_int code = CL_SUCCESS;
  Owned object(function(arguments..., &code));
  require(code == CL_SUCCESS, code, "an object could not be made");
  return object;
}

std::size_t open_descriptors();

/// Runs a workload while something is set to fail.
using Trial = std::function<void(const std::function<void()>& workload)>;
/// Sets the scene, gives one workload to the trial, and checks that nothing was lost.
using Round = std::function<void(const Trial&)>;

/// Each runs in a child process with `environment`, and expects legal codes and no leak.
void sweep_host_allocations(const Environment& environment, const Round& round);
void sweep_cuda_calls(const Environment& environment, const Round& round);

}  // namespace culvert::test

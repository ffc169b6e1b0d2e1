#pragma once

// The client of the compiler process. Every function may be called from many threads at once.

#include <string>

#include "lib/binary/job.hpp"
#include "lib/support/settings.hpp"

namespace culvert::binary {

/// Where culvert-compiler should be: the setting, or lib/culvert in the tree that holds this code.
std::string compiler_path(const Settings& chosen = settings());

/// Names the build of the compiler, without starting it. Empty if there is no compiler.
std::string compiler_build(const Settings& chosen = settings());

/// Answers a job from the cache or by running the compiler, and dumps it if the settings ask.
/// The settings give the job's limits; a job with no working directory gets the process's.
/// A compiler that is missing, crashes or passes a limit gives a failure whose log says so.
Outcome compile(Job job, const Settings& chosen = settings());

}  // namespace culvert::binary

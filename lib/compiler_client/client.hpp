#pragma once

// The client of the compiler process. Every function may be called from many threads at once.

#include "lib/binary/job.hpp"
#include "lib/compiler_client/compiler_file.hpp"
#include "lib/support/settings.hpp"

namespace culvert::compiler_client {

/// Answers a job from the cache or by running the compiler, and dumps it if the settings ask.
/// The settings give the job's limits; a job with no working directory gets the process's.
/// A compiler that is missing, crashes or passes a limit gives a failure whose log says so.
binary::Outcome compile(binary::Job job, const Settings& chosen = settings());
/// The same for a caller that has just asked for compiler_build(), which takes many system calls.
binary::Outcome compile(binary::Job job, const Settings& chosen, const std::string& build);

}  // namespace culvert::compiler_client

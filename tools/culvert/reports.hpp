#pragma once

#include <span>
#include <string>

#include "lib/binary/activity.hpp"

namespace culvert::command {

/// Tables of kernels, other commands and builds, each with the costliest first.
std::string profile_tables(std::span<const binary::Activity> activities);

/// A timeline in the JSON trace format that Perfetto and Chrome open.
std::string trace_json(std::span<const binary::Activity> activities);

}  // namespace culvert::command

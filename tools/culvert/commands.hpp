#pragma once

// The subcommands. Each returns the exit status, or throws with a message for the user.

#include "tools/culvert/arguments.hpp"

namespace culvert::command {

int run(Arguments arguments);

}  // namespace culvert::command

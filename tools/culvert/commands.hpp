#pragma once

// The subcommands. Each returns the exit status, or throws with a message for the user.

#include "tools/culvert/arguments.hpp"

namespace culvert::command {

int run(Arguments arguments);
int compile(Arguments arguments);
int doctor(Arguments arguments);
int cache(Arguments arguments);
int settings_page(Arguments arguments);
int help();

}  // namespace culvert::command

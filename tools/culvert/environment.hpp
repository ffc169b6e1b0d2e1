#pragma once

#include "tools/culvert/layout.hpp"

namespace culvert::command {

/// Sets this process's environment so that every ICD loader lists Culvert, once, and nothing else.
void select_driver(const Layout& layout);

/// Sets the environment so that programs started from now on find the simulator as libcuda.so.1.
void select_simulator(const Layout& layout);

}  // namespace culvert::command

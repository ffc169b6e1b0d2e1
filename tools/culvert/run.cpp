#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "tools/culvert/commands.hpp"
#include "tools/culvert/environment.hpp"

namespace culvert::command {
namespace {

// The statuses that a shell gives.
constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

/// Replaces this process, so that signals and the exit status are the program's own.
int execute(std::span<char*> program) {
  execvp(program.front(), program.data());  // The words end with main's own null pointer.
  const int error = errno;
  fmt::print(stderr, "culvert: cannot run {}: {}\n", program.front(), std::strerror(error));
  return error == ENOENT ? kNotFound : kCannotExecute;
}

}  // namespace

int run(Arguments arguments) {
  bool simulate = false;
  while (!arguments.take_flag("--")) {
    if (arguments.take_flag("--simulate")) {
      simulate = true;
    } else {
      arguments.refuse_option();
      break;
    }
  }
  if (arguments.empty()) throw UsageError("the program to run is missing");

  const Layout layout = find_layout();
  select_driver(layout);
  if (simulate) select_simulator(layout);
  return execute(arguments.rest());
}

}  // namespace culvert::command

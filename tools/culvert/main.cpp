#include <fmt/core.h>

#include "lib/support/version.hpp"
#include "tools/culvert/commands.hpp"

namespace culvert::command {
namespace {

constexpr int kBadUsage = 2;

int dispatch(Arguments arguments) {
  if (arguments.take_flag("--version")) {
    fmt::print("culvert {}\n", version());
    return EXIT_SUCCESS;
  }
  const std::string name = arguments.take_operand("a command");
  if (name == "run") return run(arguments);
  throw UsageError(fmt::format("unknown command {}", name));
}

}  // namespace
}  // namespace culvert::command

int main(int count, char** words) {
  using namespace culvert::command;
  try {
    return dispatch(Arguments({words + 1, words + count}));
  } catch (const UsageError& error) {
    fmt::print(stderr, "culvert: {}\nTry culvert --help.\n", error.what());
    return kBadUsage;
  } catch (const std::exception& error) {
    fmt::print(stderr, "culvert: {}\n", error.what());
    return EXIT_FAILURE;
  }
}

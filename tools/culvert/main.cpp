#include <fmt/core.h>

#include <map>

#include "lib/support/version.hpp"
#include "tools/culvert/commands.hpp"
#include "tools/culvert/files.hpp"

namespace culvert::command {
namespace {

constexpr int kBadUsage = 2;

bool asks_for_help(Arguments& arguments) {
  return arguments.take_flag("--help") || arguments.take_flag("-h");
}

int dispatch(Arguments arguments) {
  if (asks_for_help(arguments) || arguments.take_flag("help")) return help();
  if (arguments.take_flag("--version")) {
    fmt::print("culvert {}\n", version());
    return EXIT_SUCCESS;
  }
  const std::map<std::string, int (*)(Arguments)> commands = {{"run", run},
                                                              {"compile", compile},
                                                              {"doctor", doctor},
                                                              {"cache", cache},
                                                              {"settings", settings_page}};
  const std::string name = arguments.take_operand("a command");
  const auto command = commands.find(name);
  if (command == commands.end()) throw UsageError(fmt::format("unknown command {}", name));
  return asks_for_help(arguments) ? help() : command->second(arguments);
}

}  // namespace
}  // namespace culvert::command

int main(int count, char** words) {
  using namespace culvert::command;
  try {
    const int status = dispatch(Arguments({words + 1, words + count}));
    // Otherwise a full disk would cut `culvert settings > FILE` short without a word.
    if (std::fflush(stdout) != 0) fail_with_errno("write", "to standard output");
    return status;
  } catch (const UsageError& error) {
    fmt::print(stderr, "culvert: {}\nTry culvert --help.\n", error.what());
    return kBadUsage;
  } catch (const std::exception& error) {
    fmt::print(stderr, "culvert: {}\n", error.what());
    return EXIT_FAILURE;
  }
}

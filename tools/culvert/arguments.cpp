#include "tools/culvert/arguments.hpp"

#include <fmt/core.h>

namespace culvert::command {

std::string Arguments::take() {
  std::string word = words_.front();
  words_ = words_.subspan(1);
  return word;
}

bool Arguments::take_flag(std::string_view name) {
  if (empty() || words_.front() != name) return false;
  take();
  return true;
}

std::optional<std::string> Arguments::take_option(std::string_view name) {
  if (take_flag(name)) {
    if (empty()) throw UsageError(fmt::format("{} needs a value", name));
    return take();
  }
  const std::string prefix = fmt::format("{}=", name);
  if (empty() || !std::string_view(words_.front()).starts_with(prefix)) return std::nullopt;
  return take().substr(prefix.size());
}

void Arguments::refuse_option() const {
  if (!empty() && words_.front()[0] == '-') {
    throw UsageError(fmt::format("unknown option {}", words_.front()));
  }
}

std::string Arguments::take_operand(std::string_view what) {
  if (empty()) throw UsageError(fmt::format("{} is missing", what));
  refuse_option();
  return take();
}

void Arguments::expect_end() const {
  refuse_option();
  if (!empty()) throw UsageError(fmt::format("unexpected argument {}", words_.front()));
}

}  // namespace culvert::command

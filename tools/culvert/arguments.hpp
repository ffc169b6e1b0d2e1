#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace culvert::command {

/// A command line that cannot be understood.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The words of the command line that have not been read yet.
class Arguments {
 public:
  explicit Arguments(std::span<char*> words) : words_(words) {}

  bool empty() const { return words_.empty(); }
  std::span<char*> rest() const { return words_; }

  /// Takes the next word if it is `name`.
  bool take_flag(std::string_view name);

  /// Takes `name VALUE` or `name=VALUE` if that comes next, and returns the value.
  std::optional<std::string> take_option(std::string_view name);

  /// Throws a UsageError if the next word is an option: the caller has tried all that it knows.
  void refuse_option() const;

  /// Takes the next word, which must not be an option. `what` names it in the complaint.
  std::string take_operand(std::string_view what);

  /// Throws a UsageError if any word is left.
  void expect_end() const;

 private:
  std::string take();

  std::span<char*> words_;
};

}  // namespace culvert::command

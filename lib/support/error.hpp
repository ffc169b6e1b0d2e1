#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "lib/support/opencl.hpp"

namespace culvert {

/// A refusal or a failure: the code that the application gets, and a sentence that names the cause.
class Error : public std::runtime_error {
 public:
  Error(cl_int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  cl_int code() const noexcept { return code_; }

 private:
  cl_int code_;
};

[[noreturn]] void throw_error(cl_int code, fmt::string_view format, fmt::format_args arguments);

template <typename... Arguments>
[[noreturn]] void fail(cl_int code, fmt::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw_error(code, format, fmt::make_format_args(arguments...));
}

/// Fails unless `condition` holds. The message is formatted only then.
template <typename... Arguments>
void require(bool condition, cl_int code, fmt::format_string<const Arguments&...> format,
             const Arguments&... arguments) {
  if (!condition) [[unlikely]] {
    throw_error(code, format, fmt::make_format_args(arguments...));
  }
}

/// The code and the message of the exception being handled, whatever its type.
struct Failure {
  cl_int code;
  const char* message;  ///< Valid until the handler ends.
};
Failure current_failure() noexcept;

/// The spec's name for an error code, such as "CL_INVALID_VALUE".
std::string_view error_name(cl_int code) noexcept;

}  // namespace culvert

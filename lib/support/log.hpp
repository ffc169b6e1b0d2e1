#pragma once

#include <string_view>

namespace culvert {

/// Writes one line where CULVERT_LOG says, or nowhere. Lines from several threads do not mix.
void log_line(std::string_view message) noexcept;

/// Writes one line to standard error whatever the settings. Only a device fault deserves this.
void report_line(std::string_view message) noexcept;

/// Logs the exception being handled.
void log_current_failure() noexcept;

/// Runs `work` where nobody can be told of a failure, as in a destructor. Says if it succeeded.
template <typename Work>
bool or_log(Work&& work) noexcept {
  try {
    work();
    return true;
  } catch (...) {
    log_current_failure();
    return false;
  }
}

}  // namespace culvert

#pragma once

#include <string_view>

namespace culvert {

/// Writes one line where CULVERT_LOG says, or nowhere. Lines from several threads do not mix.
void log_line(std::string_view message) noexcept;

/// Writes one line to standard error whatever the settings. Only a device fault deserves this.
void report_line(std::string_view message) noexcept;

}  // namespace culvert

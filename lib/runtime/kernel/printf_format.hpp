#pragma once

#include <functional>
#include <string_view>

#include "lib/binary/program.hpp"

namespace culvert::runtime {

/// The most that a width or a precision can ask for. Larger ones are taken as this.
inline constexpr int kWidestPrintfField = 4096;

/// Formats the records of a printf buffer (printf_abi.hpp), and gives `emit` each call's text.
///
/// Neither the formats nor the records are trusted. Each argument is read as the type that the
/// kernel passed; a conversion that is malformed or has no argument appears as it was written; and
/// a record that makes no sense ends the output.
void format_printf_records(std::string_view records, const binary::Executable& executable,
                           const std::function<void(std::string_view)>& emit);

}  // namespace culvert::runtime

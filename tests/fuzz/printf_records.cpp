// The input gives the calls, which a program binary could hold, and the records of a stray kernel.

#include <fuzzer/FuzzedDataProvider.h>

#include "lib/runtime/kernel/printf_format.hpp"
#include "tests/fuzz/fuzzer.hpp"

void culvert::fuzz::try_input(std::string_view bytes) {
  FuzzedDataProvider input(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  binary::Executable executable{.printf_strings = {"", "text%n"}};
  executable.printf_calls.resize(input.ConsumeIntegralInRange(1, 2));
  for (binary::PrintfCall& call : executable.printf_calls) {
    call.format = input.ConsumeRandomLengthString();
    call.arguments.resize(input.ConsumeIntegralInRange(0, 3));
    for (binary::PrintfArgument& argument : call.arguments) {
      argument = {static_cast<binary::PrintfArgument::Kind>(input.ConsumeIntegralInRange(0, 4)),
                  input.ConsumeIntegral<std::uint8_t>(), input.ConsumeIntegral<std::uint8_t>()};
    }
  }
  // The first record is of the first call, so that most inputs reach the formatter.
  const std::string records = std::string(8, '\0') + input.ConsumeRemainingBytesAsString();
  runtime::format_printf_records(records, executable,
                                 [](std::string_view text) { expect(text.size() < (1U << 24)); });
}

std::vector<std::string> culvert::fuzz::seeds() {
  using Kind = binary::PrintfArgument::Kind;
  // The provider takes text from the front, up to a backslash, and numbers from the back.
  const auto one_call = [](const std::string& format, Kind kind, char lane_bytes, char lanes) {
    return format + "\\." + '\1' + std::string(31, '\0') +
           std::string{lanes, lane_bytes, static_cast<char>(kind), 1, 0};
  };
  return {one_call("a %+08d%% b", Kind::integer, 4, 1),  one_call("%#v4hhx", Kind::integer, 1, 4),
          one_call("%-12.3v3hlf", Kind::floating, 4, 3), one_call("%v2ha", Kind::floating, 2, 2),
          one_call("%le %*.*g", Kind::floating, 8, 1),   one_call("%9.2s", Kind::string, 8, 1),
          one_call("%p %c", Kind::pointer, 8, 1)};
}

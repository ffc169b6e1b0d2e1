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
                  input.ConsumeIntegralInRange<std::uint8_t>(0, 17),
                  input.ConsumeIntegralInRange<std::uint8_t>(0, 17)};
    }
  }
  // The first record is of the first call, so that most inputs reach the formatter.
  const std::string records = std::string(8, '\0') + input.ConsumeRemainingBytesAsString();
  runtime::format_printf_records(records, executable,
                                 [](std::string_view text) { insist(text.size() < (1U << 24)); });
}

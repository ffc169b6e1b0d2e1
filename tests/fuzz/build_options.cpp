#include "lib/compiler/options.hpp"
#include "tests/fuzz/fuzzer.hpp"

void culvert::fuzz::try_input(std::string_view bytes) {
  const compiler::Options options = compiler::parse_options(bytes, binary::Action::link);
  insist(options.assembler_level.value_or(0) <= 4);
  for (const auto& macro : options.macros) insist(macro.text.size() <= bytes.size());
}

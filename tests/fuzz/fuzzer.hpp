#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "lib/support/error.hpp"

namespace culvert::fuzz {

/// Each fuzzer defines this. It may refuse its input with an Error, and fail in no other way.
void try_input(std::string_view bytes);

inline void insist(bool condition) {
  if (!condition) std::abort();
}

}  // namespace culvert::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): a fuzzer has one source file of its own.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    culvert::fuzz::try_input({reinterpret_cast<const char*>(data), size});
  } catch (const culvert::Error& error) {
    culvert::fuzz::insist(*error.what() != '\0');
  }
  return 0;
}

#pragma once

// What each fuzzer defines. harness.cpp gives it to libFuzzer.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace culvert::fuzz {

/// It may refuse its input with an Error, and fail in no other way.
void try_input(std::string_view bytes);

/// Inputs that it accepts, for libFuzzer to start from. Being made by today's code, they cannot
/// fall behind a format.
std::vector<std::string> seeds();

inline void expect(bool condition) {
  if (!condition) std::abort();
}

}  // namespace culvert::fuzz

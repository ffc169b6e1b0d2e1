#pragma once

// The built-in library as the compiler holds it. Each source file becomes one pack: a header, an
// index sorted by name, the names, and small bitcode modules that each define a few neighbouring
// symbols. Packs are made and read by the same build, so the format is no stored promise.

#include <cstdint>
#include <optional>
#include <string_view>

namespace culvert::builtins {

struct PackHeader {
  std::uint32_t size = 0;  ///< Of the whole pack, and a multiple of 4. The next pack follows.
  std::uint32_t entry_count = 0;
};

struct PackRange {
  std::uint32_t offset = 0;  ///< From the start of the pack.
  std::uint32_t size = 0;
};

struct PackEntry {
  PackRange name;
  PackRange bitcode;
  std::uint32_t lanewise = 0;
};

struct Symbol {
  std::string_view bitcode;  ///< A module that defines the symbol, among others.
  bool lanewise = false;     ///< Whether its vector overloads apply it to each lane.
};

/// Looks a mangled name up in the embedded packs.
std::optional<Symbol> find_symbol(std::string_view name);

// The functions through which the library asks about a build. settings.hpp declares those that our
// own sources call, and the packer turns libdevice's questions into them.
inline constexpr std::string_view kArchitecture = "__culvert_architecture";
inline constexpr std::string_view kFlushDenormals = "__culvert_flush_denormals";
inline constexpr std::string_view kCorrectlyRounded = "__culvert_correctly_rounded";
inline constexpr std::string_view kRelaxedMath = "__culvert_relaxed_math";

}  // namespace culvert::builtins

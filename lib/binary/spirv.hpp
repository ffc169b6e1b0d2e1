#pragma once

// The framing of a SPIR-V module, and the little of it that the driver must know before a build.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace culvert::binary {

inline constexpr std::size_t kSpirvHeaderWords = 5;

/// Whether the bytes begin with SPIR-V's magic number, in either byte order.
bool is_spirv(std::string_view bytes);

/// A module's words in the host's byte order. Throws an Error with CL_INVALID_VALUE unless they are
/// a header and whole instructions.
std::vector<std::uint32_t> spirv_words(std::string_view bytes);

/// The words of each instruction. `words` must be framed as those from spirv_words are.
std::vector<std::span<const std::uint32_t>> spirv_instructions(
    std::span<const std::uint32_t> words);

struct SpirvSummary {
  /// The size in bytes of each specialisation constant, by its SpecId. A boolean has one byte.
  std::map<std::uint32_t, std::size_t> specialization_sizes;
};

/// Throws as spirv_words does. The rest of validation is left to the build, which has a log.
SpirvSummary summarize_spirv(std::string_view bytes);

}  // namespace culvert::binary

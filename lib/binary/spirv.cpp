#include "lib/binary/spirv.hpp"

#include <cstring>
#include <spirv/unified1/spirv.hpp11>

#include "lib/support/error.hpp"

namespace culvert::binary {

bool is_spirv(std::string_view bytes) {
  return bytes.starts_with("\x03\x02\x23\x07") || bytes.starts_with("\x07\x23\x02\x03");
}

std::vector<std::uint32_t> spirv_words(std::string_view bytes) {
  require(is_spirv(bytes), CL_INVALID_VALUE, "the module lacks SPIR-V's magic number");
  require(bytes.size() % 4 == 0 && bytes.size() / 4 > kSpirvHeaderWords, CL_INVALID_VALUE,
          "a SPIR-V module cannot have {} bytes", bytes.size());
  std::vector<std::uint32_t> words(bytes.size() / 4);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  if (words[0] != spv::MagicNumber) {
    for (std::uint32_t& word : words) word = __builtin_bswap32(word);
  }
  for (std::size_t at = kSpirvHeaderWords; at < words.size();) {
    const std::size_t length = words[at] >> spv::WordCountShift;
    require(length != 0 && length <= words.size() - at, CL_INVALID_VALUE,
            "the SPIR-V instruction at byte {} claims {} words, with {} left in the module", at * 4,
            length, words.size() - at);
    at += length;
  }
  return words;
}

std::vector<std::span<const std::uint32_t>> spirv_instructions(
    std::span<const std::uint32_t> words) {
  std::vector<std::span<const std::uint32_t>> instructions;
  for (words = words.subspan(kSpirvHeaderWords); !words.empty();) {
    instructions.push_back(words.first(words[0] >> spv::WordCountShift));
    words = words.subspan(instructions.back().size());
  }
  return instructions;
}

SpirvSummary summarize_spirv(std::string_view bytes) {
  const std::vector<std::uint32_t> module = spirv_words(bytes);
  std::map<std::uint32_t, std::uint32_t> spec_ids;
  std::map<std::uint32_t, std::size_t> type_sizes;
  SpirvSummary summary;
  // Decorations come before types, and types before their constants.
  for (const std::span<const std::uint32_t> words : spirv_instructions(module)) {
    const auto word = [&](std::size_t index) { return index < words.size() ? words[index] : 0; };
    using enum spv::Op;
    switch (static_cast<spv::Op>(words[0] & spv::OpCodeMask)) {
      case OpDecorate:
        if (word(2) == static_cast<unsigned>(spv::Decoration::SpecId)) spec_ids[word(1)] = word(3);
        break;
      case OpGroupDecorate:
        if (!spec_ids.contains(word(1))) break;
        for (std::size_t at = 2; at < words.size(); ++at) spec_ids[words[at]] = spec_ids[words[1]];
        break;
      case OpTypeBool: type_sizes[word(1)] = 1; break;
      case OpTypeInt:
      case OpTypeFloat:
        if (word(2) <= 64) type_sizes[word(1)] = word(2) / 8;
        break;
      case OpSpecConstantTrue:
      case OpSpecConstantFalse:
      case OpSpecConstant:
        if (spec_ids.contains(word(2)) && type_sizes[word(1)] != 0) {
          summary.specialization_sizes[spec_ids[word(2)]] = type_sizes[word(1)];
        }
        break;
      default: break;
    }
  }
  return summary;
}

}  // namespace culvert::binary

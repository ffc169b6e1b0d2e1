#include "lib/builtins/pack/pack.hpp"

#include <algorithm>
#include <span>

asm(".pushsection .rodata.culvert_packs, \"a\"\n"
    ".balign 4\n"
    "culvert_packs_begin:\n"
#include "joined_packs.inc"
    "\nculvert_packs_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char culvert_packs_begin[], culvert_packs_end[];

namespace culvert::builtins {

std::optional<Symbol> find_symbol(std::string_view name) {
  for (const char* pack = culvert_packs_begin; pack < +culvert_packs_end;) {
    const auto* header = reinterpret_cast<const PackHeader*>(pack);
    const std::span index(reinterpret_cast<const PackEntry*>(header + 1), header->entry_count);
    const auto view = [&](PackRange range) {
      return std::string_view(pack + range.offset, range.size);
    };
    const auto name_of = [&](const PackEntry& entry) { return view(entry.name); };
    const auto entry = std::ranges::lower_bound(index, name, {}, name_of);
    if (entry != index.end() && name_of(*entry) == name) {
      return Symbol{view(entry->bitcode), entry->lanewise != 0};
    }
    pack += header->size;
  }
  return std::nullopt;
}

}  // namespace culvert::builtins

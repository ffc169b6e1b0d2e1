#include "lib/compiler/truncating_stores.hpp"

#include <fmt/core.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>

namespace culvert::compiler {
namespace {

using llvm::StringRef;
using Registers = llvm::DenseSet<StringRef>;

/// The names in `text` that begin as LLVM's %rs1, %r1 and %rd1 do.
llvm::SmallVector<StringRef> registers_in(StringRef text) {
  llvm::SmallVector<StringRef> names;
  for (std::size_t at = 0; (at = text.find("%r", at)) != StringRef::npos; ++at) {
    names.push_back(text.slice(at, text.find_if_not(llvm::isAlnum, at + 1)));
  }
  return names;
}

unsigned bits_of_register(StringRef name) {
  const StringRef kind = name.take_until(llvm::isDigit);
  if (kind == "%rs") return 16;
  if (kind == "%r") return 32;
  return kind == "%rd" ? 64 : 0;
}

/// Every register that meets a floating-point instruction or literal, in any function. Guarding too
/// many does no harm.
Registers floating_registers(StringRef ptx) {
  static constexpr StringRef kSigns[] = {".f16", ".bf16", ".f32", ".f64", " 0f", " 0d"};
  Registers found;
  for (const StringRef line : llvm::split(ptx, '\n')) {
    if (llvm::any_of(kSigns, [&](StringRef sign) { return line.contains(sign); })) {
      found.insert_range(registers_in(line));
    }
  }
  return found;
}

/// The width of each element if the line is a store such as `st.global.v2.b16 [%rd1], ...`; or 0.
unsigned stored_bits(StringRef line) {
  const StringRef opcode = line.ltrim().take_until(llvm::isSpace);
  unsigned bits = 0;
  if (!opcode.starts_with("st.") || line.count(';') != 1) return 0;
  return opcode.rsplit(".b").second.getAsInteger(10, bits) ? 0 : bits;
}

std::string guarded(StringRef line, const Registers& floating) {
  const unsigned bits = stored_bits(line);
  if (bits == 0) return line.str();
  std::string copies;
  std::string store;
  const char* written = line.begin();
  unsigned count = 0;
  for (const StringRef name : registers_in(line.split(']').second)) {
    const unsigned width = bits_of_register(name);
    if (width <= bits || !floating.contains(name)) continue;
    const std::string copy = fmt::format("%stored{}", count++);
    copies += fmt::format("\t.reg .b{0} {1};\n\tmov.b{0} {1}, {2};\n", width, copy, name.str());
    store.append(written, name.begin()).append(copy);
    written = name.end();
  }
  store.append(written, line.end());
  return copies.empty() ? store : fmt::format("\t{{\n{}{}\n\t}}", copies, store);
}

}  // namespace

std::string guard_truncating_stores(std::string_view ptx) {
  const Registers floating = floating_registers(ptx);
  std::string result;
  result.reserve(ptx.size());
  llvm::ListSeparator newline("\n");
  for (const StringRef line : llvm::split(ptx, '\n')) {
    result += StringRef(newline);
    result += guarded(line, floating);
  }
  return result;
}

}  // namespace culvert::compiler

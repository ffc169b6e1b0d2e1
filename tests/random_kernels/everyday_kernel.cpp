#include "tests/random_kernels/everyday_kernel.hpp"

#include <fmt/core.h>

#include <random>
#include <vector>

namespace culvert::random_kernels {
namespace {

// In these forms, a capital letter after a dollar sign stands for a further random choice: a Float,
// an Integer, a Small integer, a Condition, a Place in a buffer, an Output there or a Variable.

using Forms = std::vector<std::string_view>;

const Forms kFloatLeaves = {"$V", "$V",   "$P",   "$P",        "t[(i + $S) & 1023]", "t[$S & 1023]",
                            "s",  "0.1f", "3.0f", "(float)$S", "(float)$S",          "own[$S & 3]"};
const Forms kFloats = {"($F * $F + $F)",
                       "($F - $F * $F)",
                       "($F * $F)",
                       "($F * $F)",
                       "($F + $F)",
                       "($F + $F)",
                       "($F / $F)",
                       "($F / $S)",
                       "(-$F)",
                       "($C ? $F : $F)",
                       "fmax($F, $F)",
                       "sqrt(fabs($F))",
                       "rsqrt(fabs($F) + 1)",
                       "exp($F * 0.01f)",
                       "log(fabs($F) + 1)",
                       "native_sin($F)",
                       "native_recip($F)",
                       "mad($F, $F, $F)",
                       "(float)$I",
                       "(float)((double)$F * $S + 0.1)",
                       "floor($F)"};
const Forms kIntegerLeaves = {"$S", "$S", "i", "h", "h", "as_int(t[i & 1023])", "x", "y"};
const Forms kIntegers = {"($I + $I)",
                         "($I - $I)",
                         "($I * $S)",
                         "($I / $S)",
                         "($I % $S)",
                         "(int)((uint)$I % (uint)$S)",
                         "($I >> $S)",
                         "($I ^ $I)",
                         "min($I, $I)",
                         "(int)$F",
                         "($C ? $I : $I)",
                         "(int)get_global_size(0)",
                         "(int)get_group_id(1)",
                         "(int)get_num_groups(0)",
                         "lane"};
const Forms kConditions = {"($I < $I)", "($F > $F)",      "(x < $S * 8)",
                           "($S == 1)", "($S > 2 && $C)", "(($I & 1) == 0)"};
const Forms kPlaces = {"AT(a, $S)", "AT(b, $S)", "AT(c, $S)", "AT(a, 0)", "AT(b, 0)", "AT(c, 1)"};
/// A kernel that only reads `a`, and keeps to these words of the others, lets a thread have several
/// of its work-items.
const Forms kOwnPlaces = {"AT(b, 6)", "AT(c, 7)"};
const Forms kOwnPlacesAndInputs = {"AT(a, $S)", "AT(a, $S)", "AT(a, 0)", "AT(b, 6)", "AT(c, 7)"};
const Forms kVariables = {"u", "v", "w"};
const Forms kStatements = {"$V = $F;", "$V += $F * $F;", "$V *= $F;", "$O = $F;",
                           "$O = $F;", "$O += $F * $F;", "h = $I;",   "own[$S & 3] += $F;"};
const Forms kExchange = {
    "tile[lane] = $F;\nbarrier(CLK_LOCAL_MEM_FENCE);\n"
    "$V += tile[(uint)(lane + $S) % group];\nbarrier(CLK_LOCAL_MEM_FENCE);"};

/// Only a range that fills a GPU gives a thread several work-items. It is slow on the simulator.
constexpr std::uint64_t kLargeEvery = 5;

constexpr std::string_view kFrame = R"(#define AT(buffer, word) buffer[{}]
kernel void everyday(global float* a, global float* b, global float* c, global const float* t,
                     int n, int m, int k, float s) {{
  local float tile[256];
  int x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
  int i = y * get_global_size(0) + x, items = get_global_size(0) * get_global_size(1);
  int lane = get_local_id(1) * get_local_size(0) + get_local_id(0);
  uint group = get_local_size(0) * get_local_size(1);
  int h = get_global_id(0);
  float u = AT(a, 0), v = 1, w = 0, own[4] = {{0, 1, 2, 3}};
{}  AT(b, 6) = v + w;
  AT(c, 7) = as_float(h);
}}
)";

class Writer {
 public:
  explicit Writer(std::uint64_t seed) : random_(seed), is_large_(seed % kLargeEvery == 1) {}

  EverydayKernel kernel() {
    EverydayKernel made;
    made.local = any_of<std::array<std::size_t, 2>>({{32, 1}, {128, 1}, {16, 8}, {8, 2}});
    made.global = {128, made.local[1] * any_of<std::size_t>({1, 2})};
    if (is_large_) made.global = {any_of<std::size_t>({256, 384}), any_of<std::size_t>({256, 520})};
    if (below(4) == 0) made.offset = {below(9), below(3)};
    for (std::int32_t& each : made.integers) each = any_of({0, 1, 1, 2, 3, 4, 5, 7, 8, 13, -1});
    made.options =
        any_of({"", "", "", "-cl-fast-relaxed-math", "-cl-denorms-are-zero",
                "-cl-unsafe-math-optimizations", "-cl-fp32-correctly-rounded-divide-sqrt"});
    // A work-item's words are a column, so that buffers may overlap by whole rows, or else a row.
    const bool in_columns = below(3) != 0;
    made.step_bytes = made.buffer_words() * sizeof(float) / (in_columns ? kWordsOfItem : 1);
    std::string body;
    const bool exchanges = below(5) == 0 && !is_large_;
    for (std::size_t left = 2 + below(4); left > 0; --left) {
      body += exchanges && below(3) == 0 ? expand(kExchange, 2) + "\n" : statement(1);
    }
    body += is_large_ ? "  w += u;\n" : "  AT(a, 5) = u;\n";
    made.source =
        fmt::format(kFrame, in_columns ? "i + ((word) & 7) * items" : "i * 8 + ((word) & 7)", body);
    return made;
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }

  template <typename Value>
  Value any_of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

  /// An argument, or the counter of a loop around this place.
  std::string small_integer() {
    if (loops_ > 0 && below(2) == 0) return fmt::format("j{}", below(loops_));
    return any_of({"n", "m", "k", "(n + m)", "2"});
  }

  std::string choice(char kind, int depth) {
    const bool is_leaf = depth <= 0 || below(4) == 0;
    switch (kind) {
      case 'F': return expand(is_leaf ? kFloatLeaves : kFloats, depth - 1);
      case 'I': return expand(is_leaf ? kIntegerLeaves : kIntegers, depth - 1);
      case 'C': return expand(kConditions, depth - 1);
      case 'P': return expand(is_large_ ? kOwnPlacesAndInputs : kPlaces, 0);
      case 'O': return expand(is_large_ ? kOwnPlaces : kPlaces, 0);
      case 'V': return expand(kVariables, 0);
      default: return small_integer();
    }
  }

  std::string expand(const Forms& forms, int depth) {
    const std::string_view form = forms[below(forms.size())];
    std::string text;
    for (std::size_t at = 0; at < form.size(); ++at) {
      text += form[at] == '$' ? choice(form[++at], depth) : std::string(1, form[at]);
    }
    return text;
  }

  std::string statement(std::size_t level) {
    const std::string margin(2 * level, ' ');
    const std::size_t kind = level > 2 ? 2 : below(5);
    if (kind >= 2) return margin + expand(kStatements, 2) + "\n";
    const bool is_loop = kind == 0;
    const std::string bound = small_integer();
    std::string text = is_loop
                           ? fmt::format("for (int j{0} = 0; j{0} < {1}; ++j{0})", loops_, bound)
                           : "if " + choice('C', 1);
    text = margin + text + " {\n";
    loops_ += is_loop ? 1 : 0;
    for (std::size_t left = 1 + below(3); left > 0; --left) text += statement(level + 1);
    if (is_loop && below(5) == 0) text += margin + "  if " + choice('C', 1) + " break;\n";
    loops_ -= is_loop ? 1 : 0;
    return text + margin + "}\n";
  }

  std::mt19937_64 random_;
  bool is_large_;
  std::size_t loops_ = 0;
};

}  // namespace

EverydayKernel generate_everyday_kernel(std::uint64_t seed) {
  return Writer(seed).kernel();
}

}  // namespace culvert::random_kernels

// Comparison and selection.

#include "simulator/ptx/floats.hpp"
#include "simulator/ptx/instructions/families.hpp"
#include "simulator/ptx/instructions/lanewise.hpp"

namespace culvert::simulator::ptx {
namespace {

// A comparison is the set of outcomes for which it is true.
constexpr uint8_t kLess = 1;
constexpr uint8_t kEqual = 2;
constexpr uint8_t kGreater = 4;
constexpr uint8_t kUnordered = 8;

uint8_t take_comparison(Decoder& decoder) {
  if (const auto choice = decoder.take_any({"lo", "ls", "hi", "hs"})) {
    constexpr uint8_t kUnsigned[] = {kLess, kLess | kEqual, kGreater, kGreater | kEqual};
    return kUnsigned[*choice];
  }
  // In the order of their sets.
  return 1 + decoder.take_one({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ",
                               "leu", "gtu", "neu", "geu"});
}

Operand compare(Decoder& decoder, Type type, uint8_t outcomes, bool flushes, Operand left,
                Operand right) {
  for (Operand* value : {&left, &right}) {
    if (flushes) *value = flush(decoder, *value, type);
    if (type.is_half()) *value = to_double(decoder, *value, type);
  }
  const auto comparison = []<typename T>(T) {
    return lanewise([](const Options& options, T a, T b) {
      const auto when = [&](uint8_t outcome) { return to_cell((options.mode & outcome) != 0); };
      const uint32_t rest =
          !std::is_floating_point_v<T> || a > b ? when(kGreater) : when(kUnordered);
      return a < b ? when(kLess) : a == b ? when(kEqual) : rest;
    });
  };
  const Operation operation =
      type.is_float() ? for_float(type, comparison) : for_integer(type, comparison);
  return decoder.compute(operation, {left, right}, {.mode = outcomes});
}

/// Compares the instruction's sources, giving a predicate for each element. If `complements`,
/// the second for a scalar is from the opposite comparison.
std::array<Operand, 2> compare_sources(Decoder& decoder, Type type, bool complements) {
  const uint8_t outcomes = take_comparison(decoder);
  const bool flushes = decoder.take("ftz");
  const std::optional<int> logic = decoder.take_any({"and", "or", "xor"});
  const Operand left = decoder.source(1, type);
  const Operand right = decoder.source(2, type);

  std::array<Operand, 2> results;
  for (int index = 0; index < type.elements; ++index) {
    results[index] = compare(decoder, type.element(), outcomes, flushes,
                             extract(decoder, left, type.element_bits, index),
                             extract(decoder, right, type.element_bits, index));
  }
  if (complements && type.elements == 1) results[1] = invert(decoder, results[0]);
  if (!logic) return results;

  const Operation combine = lanewise([](const Options& options, uint32_t a, uint32_t b) {
    return options.mode == 0 ? a & b : options.mode == 1 ? a | b : a ^ b;
  });
  for (Operand& result : results) {
    if (!result.present) continue;
    result = decoder.compute(combine, {result, decoder.source(3, kPredicate)},
                             {.mode = static_cast<uint8_t>(*logic)});
  }
  return results;
}

void decode_set_predicate(Decoder& decoder) {
  const Argument& destination = decoder.argument(0);
  const bool is_pair = destination.form == Argument::Form::kPair;
  const std::array results = compare_sources(decoder, decoder.take_type(), is_pair);
  if (!is_pair) return decoder.assign(kPredicate, results[0]);
  for (const int index : {0, 1}) {
    decoder.assign(destination.elements[index], kPredicate, results[index]);
  }
}

/// True is 1.0 in a float, and all ones in an integer.
void decode_set(Decoder& decoder) {
  const Type result = decoder.take_type();
  const Type type = decoder.take_type();
  const uint32_t truth =
      result.is_float() ? narrow_float(1, result, Rounding::kNearest) : low_bits(32);
  std::array values = compare_sources(decoder, type, false);
  const std::span elements = std::span(values).first(type.elements);
  for (Operand& value : elements) {
    value = select(decoder, decoder.constant(truth), decoder.constant(0), value);
  }
  decoder.assign(result, pack(decoder, elements, result.bits() / type.elements));
}

/// The GPU's choice between floats can change an operand's sign bit on the way, so a NaN that is
/// negated for it keeps its other bits.
Operand chosen_source(Decoder& decoder, size_t index, Type type) {
  constexpr uint32_t kSign = 0x80000000;
  const Operand value = decoder.source(index, type);
  const std::optional<Foldable> made = type == kF32 ? decoder.foldable_in(value) : std::nullopt;
  if (!made || made->kind == Foldable::Kind::kProduct) return value;
  return decoder.compute(made->kind == Foldable::Kind::kNegation
                             ? lanewise([](uint32_t bits) { return bits ^ kSign; })
                             : lanewise([](uint32_t bits) { return bits & ~kSign; }),
                         {made->left});
}

void decode_select(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.assign(type, select(decoder, chosen_source(decoder, 1, type),
                              chosen_source(decoder, 2, type), decoder.source(3, kPredicate)));
}

void decode_select_by_sign(Decoder& decoder) {
  const Type type = decoder.take_type();
  const Type tested = decoder.take_type();
  const Operand condition = compare(decoder, tested, kGreater | kEqual, decoder.take("ftz"),
                                    decoder.source(3, tested), decoder.constant(0, tested));
  decoder.assign(type,
                 select(decoder, decoder.source(1, type), decoder.source(2, type), condition));
}

constexpr Instruction kInstructions[] = {
    {"setp", decode_set_predicate},
    {"selp", decode_select},
    {"set", decode_set},
    {"slct", decode_select_by_sign},
};

}  // namespace

Operand select(Decoder& decoder, Operand if_true, Operand if_false, Operand predicate) {
  const auto selection = []<typename T>(T) {
    return lanewise([](T a, T b, bool c) { return c ? a : b; });
  };
  return decoder.compute(for_cell(if_true.wide, selection), {if_true, if_false, predicate});
}

std::span<const Instruction> comparison_instructions() {
  return kInstructions;
}

}  // namespace culvert::simulator::ptx

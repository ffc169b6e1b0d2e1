// Floating-point arithmetic. An approximate instruction is as exact here as the host makes it,
// except where the GPU's way of computing it shows in the results.

#include <cfenv>
#include <numbers>

#include "simulator/ptx/floats.hpp"
#include "simulator/ptx/instructions/families.hpp"
#include "simulator/ptx/instructions/lanewise.hpp"

namespace culvert::simulator::ptx {
namespace {

/// The modifiers that most of the family shares.
struct Form {
  Type type;
  std::optional<Rounding> rounding;
  bool flushes = false;
  bool saturates = false;
  bool rectifies = false;
  std::optional<Type> half_sources;  ///< Of all but the last source, in mixed precision.

  /// The assembler may fuse a multiplication and an addition that name no rounding.
  bool may_fuse() const { return !rounding && !half_sources && (type == kF32 || type == kF64); }
};

Form take_form(Decoder& decoder) {
  Form form{decoder.take_type(), decoder.take_rounding(), decoder.take("ftz"), decoder.take("sat"),
            decoder.take("relu")};
  if (form.type == kF32 && decoder.take("f16")) form.half_sources = kF16;
  if (form.type == kF32 && decoder.take("bf16")) form.half_sources = parse_type("bf16");
  return form;
}

void with_rounding(Warp& warp, const Step& step, Lanes lanes) {
  constexpr int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  std::fesetround(kModes[static_cast<int>(step.options.rounding)]);
  step.inner(warp, step, lanes);
  std::fesetround(FE_TONEAREST);
}

/// One element of a source, as the host computes with it. A double holds any sum or product of
/// halves closely enough that rounding it again gives the same result as rounding once.
Operand prepare(Decoder& decoder, const Form& form, Operand value, int element = 0) {
  const Type type = form.type.element();
  if (form.type.elements > 1) value = extract(decoder, value, type.bits(), element);
  if (form.flushes) value = flush(decoder, value, type);
  return type.is_half() ? to_double(decoder, value, type) : value;
}

Operand evaluate(Decoder& decoder, const Form& form, const Operation& operation,
                 std::span<const Operand> sources, Options options = {}) {
  const Type type = form.type.element();
  options.rounding = form.rounding.value_or(Rounding::kNearest);
  Operand result = decoder.compute(operation, sources, options);
  if (options.rounding != Rounding::kNearest) {
    decoder.last_step().inner = std::exchange(decoder.last_step().handler, with_rounding);
  }
  result = clamp_float(decoder, result, form.saturates, form.rectifies);
  if (type.is_half()) result = from_double(decoder, result, type, options.rounding);
  return form.flushes ? flush(decoder, result, type) : result;
}

void apply(Decoder& decoder, const Form& form, const Operation& operation, Options options = {}) {
  std::array<Operand, 2> results;
  for (int element = 0; element < form.type.elements; ++element) {
    std::array<Operand, 3> sources;
    for (int index = 0; index < operation.sources; ++index) {
      const Type type =
          index + 1 < operation.sources ? form.half_sources.value_or(form.type) : form.type;
      Operand value = decoder.source(index + 1, type);
      if (type != form.type) value = convert_float(decoder, value, form.type, type);
      sources[index] = prepare(decoder, form, value, element);
    }
    results[element] =
        evaluate(decoder, form, operation, std::span(sources).first(operation.sources), options);
  }
  decoder.assign(form.type, pack(decoder, std::span(results).first(form.type.elements),
                                 form.type.element_bits));
}

Operation fused_multiply_add(Type type) {
  return for_float(type, []<typename T>(T) {
    return lanewise([](T a, T b, T c) { return canonical(std::fma(a, b, c)); });
  });
}

Operation negation(Type type) {
  return for_float(type, []<typename T>(T) { return lanewise([](T a) { return canonical(-a); }); });
}

/// Fuses an addition or a subtraction with the multiplication that made one of its terms.
bool fuse(Decoder& decoder, const Form& form, bool subtracts) {
  const std::array terms = {decoder.source(1, form.type), decoder.source(2, form.type)};
  for (const int index : {0, 1}) {
    const std::optional<Foldable> product = decoder.foldable_in(terms[index]);
    if (!product || product->kind != Foldable::Kind::kProduct) continue;
    std::array sources = {product->left, product->right, prepare(decoder, form, terms[1 - index])};
    Operand& subtrahend = index == 0 ? sources[2] : sources[0];
    if (subtracts) subtrahend = decoder.compute(negation(form.type), {subtrahend});
    decoder.assign(form.type, evaluate(decoder, form, fused_multiply_add(form.type), sources));
    return true;
  }
  return false;
}

/// add and sub.
void decode_add(Decoder& decoder) {
  const Form form = take_form(decoder);
  const bool subtracts = decoder.statement().opcode == "sub";
  if (form.may_fuse() && fuse(decoder, form, subtracts)) return;
  apply(decoder, form, for_float(form.type, [&]<typename T>(T) {
          return subtracts ? lanewise([](T a, T b) { return canonical(a - b); })
                           : lanewise([](T a, T b) { return canonical(a + b); });
        }));
}

void decode_multiply(Decoder& decoder) {
  const Form form = take_form(decoder);
  const Operation multiply = for_float(
      form.type, []<typename T>(T) { return lanewise([](T a, T b) { return canonical(a * b); }); });
  if (!form.may_fuse() || form.saturates) return apply(decoder, form, multiply);
  const std::array factors = {prepare(decoder, form, decoder.source(1, form.type)),
                              prepare(decoder, form, decoder.source(2, form.type))};
  decoder.assign(form.type, evaluate(decoder, form, multiply, factors));
  decoder.note_foldable({Foldable::Kind::kProduct, factors[0], factors[1]});
}

/// fma and mad.
void decode_multiply_add(Decoder& decoder) {
  const Form form = take_form(decoder);
  decoder.require(form.rounding.has_value(), "needs a rounding modifier");
  apply(decoder, form, fused_multiply_add(form.type));
}

// The GPU multiplies by a reciprocal. Under div.approx that is zero for the largest divisors;
// div.full (the flag) scales them into range first.
constexpr Operation kApproximateDivision = lanewise([](const Options& options, float a, float b) {
  const float scale = std::abs(b) < 0x1p-126F                  ? 0x1p24F
                      : options.flag && std::abs(b) > 0x1p126F ? 0.25F
                                                               : 1.0F;
  return canonical(a * scale * flush_subnormal(1 / (b * scale)));
});

void decode_divide(Decoder& decoder) {
  const Form form = take_form(decoder);
  if (!form.rounding) {
    return apply(decoder, form, kApproximateDivision,
                 {.flag = decoder.take_one({"approx", "full"}) == 1});
  }
  apply(decoder, form, for_float(form.type, []<typename T>(T) {
          return lanewise([](T a, T b) { return canonical(a / b); });
        }));
}

/// The coarse double-precision instructions read and write only the upper word.
double upper_word(double value) {
  return std::bit_cast<double>(std::bit_cast<uint64_t>(value) & ~low_bits(32));
}

double coarse_result(double value) {
  return upper_word(std::isnan(value) ? std::bit_cast<double>(low_bits(63)) : value);
}

void decode_reciprocal(Decoder& decoder) {
  const Form form = take_form(decoder);
  if (!form.rounding) decoder.take_one({"approx"});
  if (!form.rounding && form.type == kF64) {
    return apply(decoder, form,
                 lanewise([](double a) { return coarse_result(1 / upper_word(a)); }));
  }
  apply(decoder, form, for_float(form.type, []<typename T>(T) {
          return lanewise([](T a) { return canonical(1 / a); });
        }));
}

void decode_square_root(Decoder& decoder) {
  const Form form = take_form(decoder);
  if (!form.rounding) decoder.take_one({"approx"});
  apply(decoder, form, for_float(form.type, []<typename T>(T) {
          return lanewise([](T a) { return canonical(std::sqrt(a)); });
        }));
}

void decode_reciprocal_square_root(Decoder& decoder) {
  decoder.take_one({"approx"});
  const Form form = take_form(decoder);
  if (form.flushes && form.type == kF64) {
    return apply(decoder, form,
                 lanewise([](double a) { return coarse_result(1 / std::sqrt(upper_word(a))); }));
  }
  apply(decoder, form, for_float(form.type, []<typename T>(T) {
          return lanewise([](T a) { return canonical(static_cast<T>(1 / std::sqrt(double{a}))); });
        }));
}

/// The GPU measures an angle in turns, in single precision, so a large one loses its fraction.
float reduce_angle(float radians) {
  const float turns = radians * (std::numbers::inv_pi_v<float> / 2);
  if (std::abs(turns) <= 0.5F) return radians;
  return (turns - std::nearbyint(turns)) * (2 * std::numbers::pi);
}

void decode_transcendental(Decoder& decoder) {
  decoder.take_one({"approx"});
  const Form form = take_form(decoder);
  const std::string_view opcode = decoder.statement().opcode;
  apply(decoder, form, for_float(form.type, [&]<typename T>(T) {
          if (opcode == "ex2") return lane_by_lane([](T a) { return canonical(std::exp2(a)); });
          if (opcode == "tanh") return lane_by_lane([](T a) { return canonical(std::tanh(a)); });
          if (opcode == "lg2") return lane_by_lane([](float a) { return canonical(std::log2(a)); });
          if (opcode == "sin") {
            return lane_by_lane([](float a) { return canonical(std::sin(reduce_angle(a))); });
          }
          return lane_by_lane([](float a) { return canonical(std::cos(reduce_angle(a))); });
        }));
}

void note_sign_change(Decoder& decoder, const Form& form, Foldable::Kind kind) {
  if (form.type == kF32 && !form.flushes) decoder.note_foldable({kind, decoder.source(1, kF32)});
}

void decode_negate(Decoder& decoder) {
  const Form form = take_form(decoder);
  apply(decoder, form, negation(form.type));
  note_sign_change(decoder, form, Foldable::Kind::kNegation);
}

void decode_absolute(Decoder& decoder) {
  const Form form = take_form(decoder);
  apply(decoder, form, for_float(form.type, []<typename T>(T) {
          return lanewise([](T a) { return canonical(std::abs(a)); });
        }));
  note_sign_change(decoder, form, Foldable::Kind::kMagnitude);
}

/// The mode is 1 for max, and the flag is .NaN. Negative zero is less than positive zero.
template <typename T>
T extremum(const Options& options, T a, T b) {
  if (std::isnan(a) || std::isnan(b)) {
    return canonical(options.flag || std::isnan(a) == std::isnan(b) ? a + b
                     : std::isnan(a)                                ? b
                                                                    : a);
  }
  const bool less = a < b || (a == b && std::signbit(a));
  return less == (options.mode == 0) ? a : b;
}

void decode_extremum(Decoder& decoder) {
  const Options options{.mode = decoder.statement().opcode == "max", .flag = decoder.take("NaN")};
  const Form form = take_form(decoder);
  const Operation of_three = lanewise([](const Options& chosen, float a, float b, float c) {
    return extremum(chosen, extremum(chosen, a, b), c);
  });
  const Operation of_two = for_float(form.type, []<typename T>(T) {
    return lanewise([](const Options& chosen, T a, T b) { return extremum(chosen, a, b); });
  });
  apply(decoder, form, decoder.argument_count() == 4 ? of_three : of_two, options);
}

void decode_copy_sign(Decoder& decoder) {
  const Form form{decoder.take_type()};
  apply(decoder, form, for_float(form.type, []<typename T>(T) {
          return lanewise([](T sign, T value) { return std::copysign(value, sign); });
        }));
}

void decode_test(Decoder& decoder) {
  const auto test = []<typename T>(T) {
    return lane_by_lane([](const Options& options, T a) {
      // PTX counts zero as normal.
      const bool subnormal = std::fpclassify(a) == FP_SUBNORMAL;
      const bool answers[] = {std::isfinite(a),
                              std::isinf(a),
                              !std::isnan(a),
                              std::isnan(a),
                              std::isfinite(a) && !subnormal,
                              subnormal};
      return answers[options.mode];
    });
  };
  Options options{.type = decoder.take_type()};
  options.mode =
      decoder.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  decoder.assign(kPredicate, decoder.compute(for_float(options.type, test),
                                             {decoder.source(1, options.type)}, options));
}

constexpr Instruction kInstructions[] = {
    {"fma", decode_multiply_add},
    {"add", decode_add},
    {"sub", decode_add},
    {"mul", decode_multiply},
    {"mad", decode_multiply_add},
    {"div", decode_divide},
    {"rcp", decode_reciprocal},
    {"sqrt", decode_square_root},
    {"rsqrt", decode_reciprocal_square_root},
    {"ex2", decode_transcendental},
    {"lg2", decode_transcendental},
    {"sin", decode_transcendental},
    {"cos", decode_transcendental},
    {"tanh", decode_transcendental},
    {"neg", decode_negate},
    {"abs", decode_absolute},
    {"min", decode_extremum},
    {"max", decode_extremum},
    {"copysign", decode_copy_sign},
    {"testp", decode_test},
};

}  // namespace

Operand flush(Decoder& decoder, Operand value, Type type) {
  const auto flushing = []<typename T>(T) {
    return lanewise([](const Options& options, T bits) -> T {
      const T sign = T{1} << (options.type.bits() - 1);
      const T exponent = (sign - 1) & ~low_bits(fraction_bits(options.type));
      return (bits & exponent) == 0 ? bits & sign : bits;
    });
  };
  return decoder.compute(for_cell(type.wide(), flushing), {value}, {.type = type});
}

Operand clamp_float(Decoder& decoder, Operand value, bool saturates, bool rectifies) {
  if (!saturates && !rectifies) return value;
  const auto clamping = [&]<typename T>(T) {
    return saturates ? lanewise([](T a) { return saturate(a); })
                     : lanewise([](T a) { return a <= 0 ? T{0} : a; });
  };
  return decoder.compute(for_float(value.wide ? kF64 : kF32, clamping), {value});
}

std::span<const Instruction> float_instructions() {
  return kInstructions;
}

}  // namespace culvert::simulator::ptx

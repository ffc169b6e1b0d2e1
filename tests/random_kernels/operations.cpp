#include "tests/random_kernels/operations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace culvert::random_kernels {
namespace {

using UnsignedCell = unsigned __int128;

/// The product of two ulongs overflows a Cell, but keeps its bits.
Cell product(const Lanes& x) {
  return static_cast<Cell>(static_cast<UnsignedCell>(x.a) * static_cast<UnsignedCell>(x.b));
}

Cell truth(const Lanes& x, bool holds) {
  return holds ? (x.number.lanes > 1 ? -1 : 1) : 0;
}

bool selects(const Lanes& x, Cell condition) {
  return x.number.lanes > 1 ? x.number.with_sign(true).wrap(condition) < 0 : condition != 0;
}

/// The count is cut to the width of the left operand, after a scalar's promotion to int.
int shift_count(const Lanes& x) {
  const unsigned width = x.number.lanes > 1 ? x.number.bits : std::max(x.number.bits, 32U);
  return static_cast<int>(x.b & (width - 1));
}

std::uint64_t bits_of(const Lanes& x) {
  return static_cast<std::uint64_t>(x.number.with_sign(false).wrap(x.a));
}

Cell rotate(const Lanes& x) {
  const UnsignedCell shifted = UnsignedCell{bits_of(x)} << (x.b & (x.number.bits - 1));
  return static_cast<Cell>(shifted | shifted >> x.number.bits);
}

Cell multiply_add_saturated(const Lanes& x) {
  if (x.number.bits == 64 && !x.number.is_signed && product(x) >> 64 != 0) {
    return x.number.highest();
  }
  return x.number.saturate(product(x) + x.c);
}

using X = const Lanes&;
constexpr Operation kOperations[] = {
    {"{} + {}", [](X x) { return x.a + x.b; }, Operation::overflows},
    {"{} - {}", [](X x) { return x.a - x.b; }, Operation::overflows},
    {"{} * {}", product, Operation::overflows},
    {"{} * {} + {}", [](X x) { return x.number.wrap(product(x)) + x.c; }, Operation::overflows},
    {"{} ^ {}", [](X x) { return x.a ^ x.b; }},
    {"{} & {}", [](X x) { return x.a & x.b; }},
    {"{} | {}", [](X x) { return x.a | x.b; }},
    {"{} >> {}", [](X x) { return x.a >> shift_count(x); }},
    {"{} << {}", [](X x) { return x.a << shift_count(x); }, Operation::overflows},
    {"{} / {}", [](X x) { return x.a / x.b; }, Operation::divides},
    {"{} % {}", [](X x) { return x.a % x.b; }, Operation::divides},
    {"-{}", [](X x) { return -x.a; }, Operation::overflows},
    {"~{}", [](X x) { return ~x.a; }},
    {"({0} & {2}) | ({1} & ~{2})", [](X x) { return (x.a & x.c) | (x.b & ~x.c); }},
    {"{} ? {} : {}", [](X x) { return selects(x, x.a) ? x.b : x.c; }},
    {"{} < {}", [](X x) { return truth(x, x.a < x.b); }},
    {"{} >= {}", [](X x) { return truth(x, x.a >= x.b); }},
    {"{} == {}", [](X x) { return truth(x, x.a == x.b); }},
    {"{} != {}", [](X x) { return truth(x, x.a != x.b); }},
    {"{} && {}", [](X x) { return truth(x, x.a != 0 && x.b != 0); }},
    {"{} || {}", [](X x) { return truth(x, x.a != 0 || x.b != 0); }},
    {"!{}", [](X x) { return truth(x, x.a == 0); }},
    {"abs({})", [](X x) { return std::max(x.a, -x.a); }},
    {"abs_diff({}, {})", [](X x) { return std::max(x.a - x.b, x.b - x.a); }},
    {"add_sat({}, {})", [](X x) { return x.number.saturate(x.a + x.b); }},
    {"sub_sat({}, {})", [](X x) { return x.number.saturate(x.a - x.b); }},
    {"mad_sat({}, {}, {})", multiply_add_saturated},
    {"hadd({}, {})", [](X x) { return (x.a + x.b) >> 1; }},
    {"rhadd({}, {})", [](X x) { return (x.a + x.b + 1) >> 1; }},
    {"min({}, {})", [](X x) { return std::min(x.a, x.b); }},
    {"max({}, {})", [](X x) { return std::max(x.a, x.b); }},
    {"mul_hi({}, {})", [](X x) { return product(x) >> x.number.bits; }},
    {"rotate({}, {})", rotate},
    {"clz({})", [](X x) -> Cell { return x.number.bits - std::bit_width(bits_of(x)); }},
    {"popcount({})", [](X x) -> Cell { return std::popcount(bits_of(x)); }},
    {"bitselect({}, {}, {})", [](X x) { return (x.a & ~x.c) | (x.b & x.c); }},
    {"select({}, {}, {})", [](X x) { return selects(x, x.c) ? x.b : x.a; }},
};

/// Scalars are promoted, and comparisons and abs change the sign: this gives `number` back.
std::string retyped(Number number, const std::string& text) {
  return number.lanes > 1 ? fmt::format("as_{}({})", number.name(), text)
                          : fmt::format("(({})({}))", number.name(), text);
}

Expression apply(std::string_view format, const std::vector<Expression>& operands, bool exact) {
  const Operation& operation = *std::ranges::find(kOperations, format, &Operation::format);
  const Number number = operands.front().type.number;
  const Number wrapping = number.lanes == 1 && number.bits < 32 ? kUint : number.with_sign(false);
  const bool recast = operation.caution == Operation::overflows && !exact && wrapping != number;
  std::array<std::string, 3> texts;
  std::vector<std::function<Value(Item&)>> evaluators;
  for (const Expression& operand : operands) {
    texts[evaluators.size()] = recast ? retyped(wrapping, operand.text) : operand.text;
    evaluators.push_back(operand.evaluate);
  }
  return {number, retyped(number, fmt::format(fmt::runtime(format), texts[0], texts[1], texts[2])),
          [=, meaning = operation.meaning](Item& item) {
            std::array<Value, 3> values;
            std::ranges::transform(evaluators, values.begin(), [&](auto& of) { return of(item); });
            for (unsigned lane = 0; lane < number.lanes; ++lane) {
              const auto at = [&](int which) {
                return values[which].empty() ? 0 : values[which][lane];
              };
              values[0][lane] = number.wrap(meaning({number, at(0), at(1), at(2)}));
            }
            return std::move(values[0]);
          }};
}

}  // namespace

std::size_t Operation::arity() const {
  return std::min<std::size_t>(std::ranges::count(format, '{'), 3);
}

std::span<const Operation> operations() {
  return kOperations;
}

Expression operate(std::string_view format, const std::vector<Expression>& operands) {
  return apply(format, operands, false);
}

Expression operate_exactly(std::string_view format, const std::vector<Expression>& operands) {
  return apply(format, operands, true);
}

Expression convert(const Expression& from, Number to, bool saturate) {
  if (from.type.number == to) return from;
  return {to,
          to.lanes == 1 && !saturate
              ? fmt::format("(({}){})", to.name(), from.text)
              : fmt::format("convert_{}{}({})", to.name(), saturate ? "_sat" : "", from.text),
          [=, evaluate = from.evaluate](Item& item) {
            Value value = evaluate(item);
            for (Cell& lane : value) lane = saturate ? to.saturate(lane) : to.wrap(lane);
            return value;
          }};
}

Expression reinterpret(const Expression& from, Number to) {
  return {to, fmt::format("as_{}({})", to.name(), from.text),
          [to, bits = from.type.number.bits, evaluate = from.evaluate](Item& item) {
            const Value source = evaluate(item);
            Value value(to.lanes);
            for (unsigned bit = 0; bit < to.bits * to.lanes; bit += 8) {
              value[bit / to.bits] |= (source[bit / bits] >> bit % bits & 255) << bit % to.bits;
            }
            for (Cell& lane : value) lane = to.wrap(lane);
            return value;
          }};
}

Expression swizzle(const Expression& vector, const std::vector<unsigned>& lanes) {
  return {vector.type.number.with_lanes(lanes.size()), vector.text + swizzle_text(lanes),
          [lanes, evaluate = vector.evaluate](Item& item) {
            const Value source = evaluate(item);
            Value value(lanes.size());
            std::ranges::transform(lanes, value.begin(), [&](unsigned at) { return source[at]; });
            return value;
          }};
}

Expression shuffle(const Expression& vector, const Expression& mask) {
  return {vector.type.number.with_lanes(mask.type.number.lanes),
          fmt::format("shuffle({}, {})", vector.text, mask.text), [=](Item& item) {
            const Value source = vector.evaluate(item);
            Value value = mask.evaluate(item);
            for (Cell& lane : value) lane = source[static_cast<std::size_t>(lane) % source.size()];
            return value;
          }};
}

}  // namespace culvert::random_kernels

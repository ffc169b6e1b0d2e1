#include "tests/random_kernels/tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace culvert::random_kernels {

Expression literal(Number number, Cell value) {
  value = number.wrap(value);
  const std::string digits = value > -100000 && value < 100000
                                 ? std::to_string(static_cast<int>(value))
                                 : fmt::format("{:#x}UL", static_cast<std::uint64_t>(value));
  const std::string lane = fmt::format("({}){}", number.with_lanes(1).name(), digits);
  return {number,
          number.lanes > 1 ? fmt::format("(({})({}))", number.name(), lane) : "(" + lane + ")",
          [=](Item&) { return Value(number.lanes, value); }};
}

Expression load(const Place& place) {
  return {place.type, place.text, [locate = place.locate, cells = place.type.cells()](Item& item) {
            const Cell* first = locate(item);
            return Value(first, first + cells);
          }};
}

Statement store(const Place& place, const Expression& value) {
  return {fmt::format("{} = {};\n", place.text, value.text),
          [locate = place.locate, evaluate = value.evaluate](Item& item) {
            std::ranges::copy(evaluate(item), locate(item));
            return Flow::onward;
          }};
}

Place element_of(const Place& array, const Expression& index) {
  Place element = array;
  element.type = array.type.element();
  element.text += "[" + index.text + "]";
  element.locate = [locate = array.locate, index, cells = element.type.cells()](Item& item) {
    return locate(item) + index.scalar(item) * cells;
  };
  return element;
}

Place member_of(const Place& record, std::size_t index) {
  std::size_t offset = 0;
  for (const Type& earlier : std::span(record.type.members).first(index)) offset += earlier.cells();
  Place member = record;
  member.type = record.type.members[index];
  member.text += fmt::format(".m{}", index);
  member.locate = [locate = record.locate, offset](Item& item) { return locate(item) + offset; };
  member.addressable = record.addressable && !record.type.packed;
  return member;
}

Expression joined(const Type& type, const std::string& format,
                  const std::vector<Expression>& parts) {
  std::string list;
  for (const Expression& part : parts) list += (list.empty() ? "" : ", ") + part.text;
  return {type, std::string(format).replace(format.find("{}"), 2, list), [parts](Item& item) {
            Value all;
            for (const Expression& part : parts) {
              std::ranges::copy(part.evaluate(item), std::back_inserter(all));
            }
            return all;
          }};
}

Statement sequence(const std::vector<Statement>& statements) {
  std::string text = "{\n";
  for (const Statement& statement : statements) text += statement.text;
  return {text + "}\n", [statements](Item& item) {
            for (const Statement& statement : statements) {
              if (const Flow flow = statement.run(item); flow != Flow::onward) return flow;
            }
            return Flow::onward;
          }};
}

std::string swizzle_text(const std::vector<unsigned>& lanes) {
  std::string text = ".s";
  for (const unsigned lane : lanes) text += fmt::format("{:x}", lane);
  return text;
}

}  // namespace culvert::random_kernels

#include "lib/runtime/kernel/printf_format.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

namespace culvert::runtime {
namespace {

using Kind = binary::PrintfArgument::Kind;

struct Passed {
  template <typename Lane>
  Passed(Kind kind, std::initializer_list<Lane> lanes)
      : type{kind, sizeof(Lane), static_cast<std::uint8_t>(lanes.size())},
        bytes(reinterpret_cast<const char*>(lanes.begin()), lanes.size() * sizeof(Lane)) {
    bytes.resize((bytes.size() + 7) / 8 * 8, '\xee');
  }
  template <typename Lane>
  Passed(std::initializer_list<Lane> lanes)
      : Passed(std::is_integral_v<Lane> ? Kind::integer : Kind::floating, lanes) {}
  template <typename Number>
  Passed(Number number) : Passed({number}) {}

  binary::PrintfArgument type;
  std::string bytes;
};

std::string output(std::string_view records, const binary::Executable& executable) {
  std::string text;
  format_printf_records(records, executable, [&](std::string_view part) { text += part; });
  return text;
}

std::string printed(const std::string& format, const std::vector<Passed>& arguments) {
  binary::Executable executable{.printf_calls = {{format}}, .printf_strings = {"text%n"}};
  std::string record(8, '\0');
  for (const Passed& argument : arguments) {
    executable.printf_calls[0].arguments.push_back(argument.type);
    record += argument.bytes;
  }
  return output(record, executable);
}

TEST(PrintfFormat, PrintsScalarsAsCDoes) {
  EXPECT_EQ(printed("%d%% %+05i %-4u|", {-1, 42, 7}), "-1% +0042 7   |");
  EXPECT_EQ(printed("%#x %#o %hhu %hd %lu", {255, 8, 257, 65535, -1L}),
            "0xff 010 1 -1 18446744073709551615");
  EXPECT_EQ(printed("%.2f %e %g %a %F", {1.005, 1.5F, 1e-5, 0.5, INFINITY}),
            "1.00 1.500000e+00 1e-05 0x1p-1 INF");
  EXPECT_EQ(printed("%3c|%-3c|%p", {65, 66, Passed(Kind::pointer, {0x1000L})}), "  A|B  |0x1000");
  EXPECT_EQ(printed("%*d|%*d|%.*f", {3, 1, -3, 2, 1, 0.25}), "  1|2  |0.2");
}

TEST(PrintfFormat, PrintsVectorsWithCommas) {
  EXPECT_EQ(printed("%2.2v4hlf", {{1.0F, 2.0F, 3.0F, 4.0F}}), "1.00,2.00,3.00,4.00");
  EXPECT_EQ(printed("%#v3hhx %v2ld", {{'\xfa', '\x01', '\x00'}, {1L << 40, -2L}}),
            "0xfa,0x1,0 1099511627776,-2");
  const Passed halves(Kind::floating,
                      {std::uint16_t{0xbe00}, std::uint16_t{1}, std::uint16_t{0x7c00}});
  EXPECT_EQ(printed("%v3hg", {halves}), "-1.5,5.96046e-08,inf");
}

TEST(PrintfFormat, PrintsOnlyStringsThatTheProgramHolds) {
  const Passed known(Kind::string, {0L});
  EXPECT_EQ(printed("%s|%6.2s|%-5.0s|", {known, known, known}), "text%n|    te|     |");
  EXPECT_EQ(printed("%s %s", {Passed(Kind::string, {1L}), 0x1000L}), "(null) (null)");
}

TEST(PrintfFormat, ShowsBadConversionsAsWritten) {
  EXPECT_EQ(printed("%n %1$s %d %d %", {5}), "%n %1$s 5 %d %");
}

TEST(PrintfFormat, BoundsAbsurdWidths) {
  EXPECT_EQ(printed("%99999999999999999999d", {1}).size(), kWidestPrintfField);
  EXPECT_EQ(printed("%*c", {INT32_MIN, 65}).size(), kWidestPrintfField);
  EXPECT_EQ(printed("%.999999f", {1e308}).size(), 310U + kWidestPrintfField);
}

TEST(PrintfFormat, StopsAtARecordThatMakesNoSense) {
  const binary::Executable executable{.printf_calls = {{"a"}, {"b%d", {{}}}}};
  const auto words = [&](const std::vector<std::uint64_t>& all) {
    return output({reinterpret_cast<const char*>(all.data()), 8 * all.size()}, executable);
  };
  EXPECT_EQ(words({0, 1, 7, 0}), "ab7a");
  EXPECT_EQ(words({0, binary::kPrintfEnd, 0}), "a");
  EXPECT_EQ(words({0, 1}), "a");
}

TEST(PrintfFormat, SurvivesAnyFormat) {
  constexpr std::string_view kLetters = "%%%%-+ #0129.*vhlzLn$sdxfgacp";
  std::mt19937 random(4);
  for (int round = 0; round < 3000; ++round) {
    std::string format = "<";
    while (format.size() < 12) format += kLetters[random() % kLetters.size()];
    ASSERT_THAT(printed(format, {-9, 2.5, {1L, 2L}}), testing::StartsWith("<")) << format;
  }
}

}  // namespace
}  // namespace culvert::runtime

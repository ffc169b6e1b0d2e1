#include "tools/culvert/reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

namespace culvert::command {
namespace {

using binary::Activity;
using Kind = Activity::Kind;

/// A name from SPIR-V may hold any bytes. This spells out all that is not printable UTF-8.
std::string printable(std::string_view name) {
  const std::string quoted = fmt::format("{:?}", name);
  return quoted.substr(1, quoted.size() - 2);
}

/// The column of names. One that is too long for it, as SYCL's are, gets a line of its own.
class NameColumn {
 public:
  void make_room(std::string_view name) {
    if (const std::size_t size = printable(name).size(); size <= kWidest) {
      width_ = std::max(width_, size);
    }
  }

  std::string cell(std::string_view name) const {
    const std::string text = printable(name);
    if (text.size() <= width_) return fmt::format("{:{}}", text, width_);
    return fmt::format("{}\n{:{}}", text, "", width_);
  }

 private:
  static constexpr std::size_t kWidest = 48;
  std::size_t width_ = 20;
};

std::string json_string(std::string_view name) {
  std::string text = "\"";
  for (const char character : printable(name)) {
    if (character == '"' || character == '\\') text += '\\';
    text += character;
  }
  return text + '"';
}

/// All the activities of one name. A kernel's footprint is that of its longest launch.
struct Total {
  std::uint64_t calls = 0;
  double nanoseconds = 0;
  double amount = 0;
  const Activity* longest = nullptr;
};

std::uint64_t duration(const Activity& activity) {
  return activity.end - activity.start;
}

std::vector<Total> totals_of(Kind kind, std::span<const Activity> activities) {
  std::map<std::string_view, Total> by_name;
  for (const Activity& activity : activities) {
    if (activity.kind != kind) continue;
    Total& total = by_name[activity.name];
    ++total.calls;
    total.nanoseconds += static_cast<double>(duration(activity));
    total.amount += static_cast<double>(activity.amount);
    if (total.longest == nullptr || duration(activity) > duration(*total.longest)) {
      total.longest = &activity;
    }
  }
  std::vector<Total> totals;
  totals.reserve(by_name.size());
  for (const auto& [name, total] : by_name) totals.push_back(total);
  std::ranges::sort(totals, std::greater(), &Total::nanoseconds);
  return totals;
}

/// In thousands of millions a second.
std::string rate(const Total& total) {
  return total.nanoseconds > 0 ? fmt::format("{:.4g}", total.amount / total.nanoseconds) : "-";
}

std::string kernel_columns(const Total& total) {
  const binary::Footprint& each = total.longest->footprint;
  const std::string occupancy =
      each.occupancy_percent != 0 ? fmt::format("{}%", each.occupancy_percent) : "-";
  return fmt::format(" {:>10} {:6} {:9} {:7} {:7} {:>9}", rate(total), each.group_size,
                     each.registers, each.stack_bytes, each.local_bytes, occupancy);
}

std::string command_columns(const Total& total) {
  return total.amount > 0 ? fmt::format(" {:>10} {:12.3f}", rate(total), total.amount / 1e6) : "";
}

std::string table(const std::vector<Total>& totals, std::string_view title,
                  std::string_view further_headings, std::string (*further_columns)(const Total&)) {
  if (totals.empty()) return "";
  NameColumn names;
  for (const Total& total : totals) names.make_room(total.longest->name);
  std::string text = fmt::format("\n{} {:>8} {:>11} {:>11}{}\n", names.cell(title), "calls",
                                 "total ms", "mean us", further_headings);
  for (const Total& total : totals) {
    text += fmt::format("{} {:8} {:11.3f} {:11.1f}{}\n", names.cell(total.longest->name),
                        total.calls, total.nanoseconds / 1e6,
                        total.nanoseconds / 1e3 / static_cast<double>(total.calls),
                        further_columns(total));
  }
  return text;
}

/// Each variant that ran, with the gain as it was known at its last launch.
std::string variant_table(std::span<const Activity> activities) {
  std::map<std::pair<std::string_view, std::string_view>, std::pair<std::uint64_t, double>>
      variants;
  NameColumn kernels;
  for (const Activity& activity : activities) {
    if (activity.variant.empty()) continue;
    auto& [calls, gain] = variants[{activity.name, activity.variant}];
    ++calls;
    if (activity.relative_time != 0) gain = 1000.0 / activity.relative_time;
    kernels.make_room(activity.name);
  }
  if (variants.empty()) return "";
  std::string text = fmt::format("\n{} {:>8} {:>8}  assumes\n", kernels.cell("Specialised kernel"),
                                 "calls", "gain");
  for (const auto& [names, use] : variants) {
    const auto& [calls, gain] = use;
    text +=
        fmt::format("{} {:8} {:>8}  {}\n", kernels.cell(names.first), calls,
                    gain > 0 ? fmt::format("{:.2f}", gain) : "untried", printable(names.second));
  }
  return text;
}

std::string details_of(const Activity& activity) {
  if (activity.kind != Kind::kernel) {
    return activity.amount != 0 ? fmt::format(R"("bytes":{})", activity.amount) : "";
  }
  const binary::Footprint& each = activity.footprint;
  return fmt::format(
      R"("work-items":{},"group":{},"registers":{},"stack bytes":{},)"
      R"("local bytes":{},"occupancy %":{}{})",
      activity.amount, each.group_size, each.registers, each.stack_bytes, each.local_bytes,
      each.occupancy_percent,
      activity.variant.empty() ? "" : R"(,"assumes":)" + json_string(activity.variant));
}

}  // namespace

std::string profile_tables(std::span<const Activity> activities) {
  if (activities.empty()) return "\nThe program built nothing and ran no command on Culvert.\n";
  return table(totals_of(Kind::kernel, activities), "Kernel",
               "  G items/s  group registers   spill   local occupancy", kernel_columns) +
         variant_table(activities) +
         table(totals_of(Kind::command, activities), "Command", "       GB/s           MB",
               command_columns) +
         table(totals_of(Kind::build, activities), "Build step", "",
               [](const Total&) { return std::string(); });
}

std::string trace_json(std::span<const Activity> activities) {
  std::uint64_t origin = UINT64_MAX;
  for (const Activity& activity : activities) origin = std::min(origin, activity.start);

  std::map<std::pair<std::uint32_t, std::uint64_t>, std::size_t> tracks;
  std::vector<std::string> events;
  for (const Activity& activity : activities) {
    const auto [track, is_new] =
        tracks.try_emplace({activity.process, activity.track}, tracks.size() + 1);
    const std::string where = fmt::format(R"("pid":{},"tid":{})", activity.process, track->second);
    if (is_new) {
      events.push_back(fmt::format(R"({{"ph":"M","name":"thread_name",{},"args":{{"name":"{}"}}}})",
                                   where, activity.kind == Kind::build ? "Builds" : "GPU stream"));
    }
    events.push_back(fmt::format(
        R"({{"ph":"X","name":{},{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
        json_string(activity.name), where, static_cast<double>(activity.start - origin) / 1e3,
        static_cast<double>(duration(activity)) / 1e3, details_of(activity)));
  }
  return fmt::format("{{\"traceEvents\":[\n{}\n]}}\n", fmt::join(events, ",\n"));
}

}  // namespace culvert::command

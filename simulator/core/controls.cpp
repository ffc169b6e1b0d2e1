#include "simulator/core/controls.hpp"

#include <cstdlib>

#include "lib/support/settings.hpp"
#include "simulator/core/call.hpp"

namespace culvert::simulator {
namespace {

struct Control {
  const char* variable;
  std::uint64_t Controls::* field;
  std::uint64_t lowest = 0;
  std::uint64_t highest = UINT64_MAX;
};

constexpr Control kControls[] = {
    {"CULVERT_SIM_DEVICES", &Controls::devices, 0, 16},
    {"CULVERT_SIM_MEMORY", &Controls::memory, 1ULL << 20, 1ULL << 38},
    {"CULVERT_SIM_ARCHITECTURE", &Controls::architecture, 50, 999},
    {"CULVERT_SIM_MULTIPROCESSORS", &Controls::multiprocessors, 1, 1024},
    {"CULVERT_SIM_DRIVER", &Controls::driver_version, 10000, 99000},
    {"CULVERT_SIM_PEER_ACCESS", &Controls::peer_access, 0, 1},
    {"CULVERT_SIM_CORRUPT_PEERS", &Controls::corrupt_peers, 0, 1},
    {"CULVERT_SIM_VIRTUAL_MEMORY", &Controls::virtual_memory, 0, 1},
    {"CULVERT_SIM_PINNED_MEMORY", &Controls::pinned_memory},
    {"CULVERT_SIM_COMPUTE_MODE", &Controls::compute_mode, 0, 3},
    {"CULVERT_SIM_TAKEN", &Controls::taken_devices},
    {"CULVERT_SIM_CLOCK_RATE", &Controls::clock_rate, 1},
    {"CULVERT_SIM_SEED", &Controls::seed},
    {"CULVERT_SIM_FAIL_CALL", &Controls::failing_call},
    {"CULVERT_SIM_LOG", &Controls::log, 0, 2},
};

constexpr std::pair<std::string_view, Controls> kProfiles[] = {
    {"hopper", {}},
    {"hopper-hmm", {.pageable_faults = true}},
    {"maxwell", {.architecture = 52}},
    {"pascal", {.architecture = 61, .driver_version = 12020}},
    {"blackwell", {.architecture = 120}},
    {"future", {.architecture = 150, .driver_version = 14000}},
    {"jetson",
     {.architecture = 87,
      .driver_version = 12060,
      .integrated = true,
      .concurrent_managed_access = false}},
    {"grace-hopper", {.pageable_access = true}},
    {"grace-blackwell", {.architecture = 121, .integrated = true, .pageable_access = true}},
    {"wsl2", {.architecture = 89, .pinned_memory = 64 << 20, .concurrent_managed_access = false}},
    {"mixed", {.devices = 3, .corrupt_peers = 1, .other_architectures = {52, 120}}},
};

Controls read_profile() {
  const char* chosen = std::getenv("CULVERT_SIM_PROFILE");
  if (chosen == nullptr || *chosen == '\0') return {};
  std::string known;
  for (const auto& [name, profile] : kProfiles) {
    if (name == chosen) return profile;
    known += fmt::format("{}, ", name);
  }
  misuse(fmt::format("CULVERT_SIM_PROFILE must be one of {}not '{}'", known, chosen));
}

Controls read_environment() {
  Controls result = read_profile();
  for (const Control& row : kControls) {
    std::uint64_t& value = result.*row.field;
    const char* text = std::getenv(row.variable);
    if (text == nullptr || *text == '\0') continue;
    // A test that ran under other conditions than it asked for would prove nothing.
    if (!parse_number(text, value) || value < row.lowest || value > row.highest) {
      misuse(fmt::format("{} must be a number from {} to {}, not '{}'", row.variable, row.lowest,
                         row.highest, text));
    }
  }
  return result;
}

}  // namespace

const Controls& controls() {
  static const Controls instance = read_environment();
  return instance;
}

}  // namespace culvert::simulator

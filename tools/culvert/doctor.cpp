#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "lib/binary/cache.hpp"
#include "lib/binary/compiler.hpp"
#include "lib/binary/file.hpp"
#include "lib/cuda/driver.hpp"
#include "lib/support/version.hpp"
#include "tools/culvert/commands.hpp"
#include "tools/culvert/environment.hpp"
#include "tools/culvert/trial.hpp"

namespace culvert::command {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kVendors = "/etc/OpenCL/vendors";
constexpr std::string_view kReinstall = "Build or install Culvert again.";

/// Prints each finding as it is made, so that the last line shows where a hang or a crash came.
class Report {
 public:
  void good(std::string_view topic, std::string_view finding) { print("ok", topic, finding, ""); }
  /// Something worth knowing that does not stop programs from running.
  void note(std::string_view topic, std::string_view finding, std::string_view remedy) {
    print("note", topic, finding, remedy);
  }
  void problem(std::string_view topic, std::string_view finding, std::string_view remedy) {
    healthy_ = false;
    print("PROBLEM", topic, finding, remedy);
  }
  bool healthy() const { return healthy_; }

 private:
  static void print(std::string_view mark, std::string_view topic, std::string_view finding,
                    std::string_view remedy) {
    fmt::print("{:8}{:14}{}\n", mark, topic, finding);
    if (!remedy.empty()) fmt::print("{:22}{}\n", "", remedy);
    std::fflush(stdout);
  }

  bool healthy_ = true;
};

void check_settings(Report& report) {
  for (const SettingDescription& row : setting_descriptions()) {
    const char* text = std::getenv(std::string(row.variable).c_str());
    if (text == nullptr || *text == '\0') continue;
    const std::string assignment = fmt::format("{}={}", row.variable, text);
    if (Settings scratch{}; parse_setting(row, text, scratch)) {
      report.good("setting", assignment);
    } else {
      report.note("setting", assignment + " is malformed, and is ignored", "See culvert --help.");
    }
  }
}

std::optional<fs::path> find_registration(const Layout& layout) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(kVendors, ignored)) {
    std::string library;
    if (entry.path().extension() == ".icd" && std::getline(std::ifstream(entry.path()), library) &&
        fs::equivalent(library, layout.driver, ignored)) {
      return entry.path();
    }
  }
  return std::nullopt;
}

void check_registration(Report& report, const Layout& layout) {
  if (const auto file = find_registration(layout)) {
    report.good("registration", file->string());
  } else {
    report.note("registration",
                fmt::format("no file in {} names this copy, so it needs `culvert run`", kVendors),
                fmt::format("To register it, write {} into {}/culvert.icd.", layout.driver.string(),
                            kVendors));
  }
  const char* elsewhere = std::getenv("OCL_ICD_VENDORS");
  if (elsewhere != nullptr && elsewhere != layout.driver && elsewhere != kVendors) {
    report.note("registration", fmt::format("OCL_ICD_VENDORS sends loaders to {}", elsewhere),
                "Unset it, or use `culvert run`.");
  }
}

void check_compiler(Report& report) {
  const std::string path = binary::compiler_path();
  if (access(path.c_str(), X_OK) == 0) {
    report.good("compiler", path);
  } else {
    report.problem("compiler", path + " is missing or cannot be run",
                   settings().compiler.empty() ? kReinstall : "Correct or unset CULVERT_COMPILER.");
  }
}

void check_cache(Report& report) {
  if (!settings().kernel_cache) return;
  const std::string folder = binary::Cache().directory();
  if (!folder.empty() && binary::create_private_folders(folder) &&
      access(folder.c_str(), W_OK) == 0) {
    report.good("kernel cache", folder);
  } else {
    report.note("kernel cache", fmt::format("'{}' cannot be written: no build is kept", folder),
                "Set CULVERT_CACHE_DIR to a folder of your own.");
  }
}

bool check_cuda(Report& report) {
  const cuda::Driver& driver = cuda::driver();
  if (!driver.problem.empty()) {
    report.problem("CUDA driver", driver.problem,
                   "Install NVIDIA's driver, release 525 or later, and see that nvidia-smi lists "
                   "a GPU. A container needs the GPU passed in. Without one, use "
                   "`culvert run --simulate`.");
    return false;
  }
  report.good("CUDA driver", fmt::format("{}, CUDA {}.{}", driver.release, driver.version / 1000,
                                         driver.version % 1000 / 10));
  return true;
}

std::optional<Trial> check_loader(Report& report) {
  try {
    Trial trial;
    report.good("loader", trial.loader_path());
    return trial;
  } catch (const std::exception& error) {
    report.problem("loader", error.what(), "Install an ICD loader, such as ocl-icd-libopencl1.");
    return std::nullopt;
  }
}

void check_device(Report& report, const Trial& trial, cl_device_id device) {
  const std::string name = trial.name_of(device);
  try {
    trial.run_kernel(device);
    report.good("GPU", name + " ran a kernel correctly");
  } catch (const std::exception& error) {
    report.problem("GPU", fmt::format("{}: {}", name, error.what()),
                   "Run this again with CULVERT_LOG=1 for the cause.");
  }
}

void check_devices(Report& report, const Trial& trial, bool cuda_works) {
  try {
    const std::vector<cl_device_id> devices = trial.devices();
    for (cl_device_id device : devices) check_device(report, trial, device);
    if (devices.empty() && cuda_works) {
      report.problem("GPU", "there is none that Culvert can use",
                     "It needs compute capability 7.0 or later. Check CUDA_VISIBLE_DEVICES too.");
    }
  } catch (const std::exception& error) {
    report.problem("platform", error.what(),
                   "`ldd` on libculvert.so shows whether this system's C library is too old.");
  }
}

}  // namespace

int doctor(Arguments arguments) {
  arguments.expect_end();
  const Layout layout = find_layout();
  Report report;
  check_settings(report);
  check_registration(report, layout);
  try {
    select_driver(layout);
    report.good("Culvert", fmt::format("{}, {}", version(), layout.driver.string()));
  } catch (const std::exception& error) {
    report.problem("Culvert", error.what(), "");
    return EXIT_FAILURE;
  }
  check_compiler(report);
  check_cache(report);
  const bool cuda_works = check_cuda(report);
  if (const auto trial = check_loader(report)) check_devices(report, *trial, cuda_works);
  return report.healthy() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace culvert::command

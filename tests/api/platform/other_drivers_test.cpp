// NVIDIA's older drivers, and drivers that lack a function.

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/cuda/driver/symbols.hpp"
#include "tests/api/program/program_bytes.hpp"
#include "tests/api/robustness/workloads.hpp"
#include "tests/support/cuda.hpp"

namespace culvert::test {
namespace {

using testing::HasSubstr;

struct Function {
  std::string_view part;
  const char* symbol;
};

std::vector<Function> cuda_functions() {
  std::vector<Function> functions;
  std::string_view part;
#define ADD(name, version, suffix) functions.push_back({part, #name suffix});
#define BEGIN(name) part = #name;
  CULVERT_CUDA_SYMBOLS(ADD, BEGIN)
  return functions;
}

/// Misspells the name in the loaded library's table of symbols, before Culvert looks for it.
void hide(const char* symbol) {
  Dl_info found{};
  if (dladdr(cuda_symbol(symbol), &found) == 0) return;
  const std::uintptr_t page = getpagesize();
  void* start = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(found.dli_sname) & -page);
  ASSERT_EQ(mprotect(start, page, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
  *const_cast<char*>(found.dli_sname) = 'x';
  ASSERT_EQ(cuda_symbol(symbol), nullptr);
}

const std::map<std::string_view, std::string_view> kExtensionOfPart = {
    {"uuid", "cl_khr_device_uuid"},
    {"external_memory", "cl_khr_external_memory"},
    {"external_semaphores", "cl_khr_external_semaphore"},
    {"opengl", "cl_khr_gl_sharing"}};

/// Runs those that the device offers, and prints the names of all that it does not.
void run_workloads() {
  for (const Workload& workload : workloads()) {
    SCOPED_TRACE(workload.name);
    if (workload.is_offered()) {
      workload.run(Scene());
    } else {
      fmt::print("{} ", workload.name);
    }
  }
  for (const auto& [part, extension] : kExtensionOfPart) {
    if (!has_extension(extension)) fmt::print("{} ", part);
  }
}

TEST(OtherDrivers, ThatLackAFunctionLoseItsFeatureAndNothingMore) {
  // Not is_simulated(): the child comes this way too, and must not have loaded CUDA yet.
  if (!simulator_counters()) GTEST_SKIP() << "NVIDIA's library may look up its own symbols";
  std::map<std::string_view, std::string> lost = {
      {"managed_memory", "shared_memory unified_memory "},
      {"images", "images mipmaps "},
      {"green_contexts", "sub_devices "},
      {"foreign_streams", "cuda_sharing "}};
  for (const auto& [part, extension] : kExtensionOfPart) lost[part] = fmt::format("{} ", part);
  for (const Function& function : cuda_functions()) {
    SCOPED_TRACE(function.symbol);
    const Environment logged{{"CULVERT_LOG", "1"}, {"CULVERT_SIM_DEVICES", "2"}};
    const ChildOutput output = in_child_process(logged, [&] {
      hide(function.symbol);
      EXPECT_EQ(devices().size(), function.part == "core" ? 0 : 2);
      if (function.part != "core") run_workloads();
    });
    EXPECT_THAT(output.err, HasSubstr(fmt::format("driver lacks {}", function.symbol)));
    EXPECT_EQ(output.out, lost[function.part]);
  }
}

TEST(OtherDrivers, FromCuda12RunEverythingOnEachGenerationOfGpu) {
  if (!simulator_counters()) GTEST_SKIP() << "only the simulator passes for another driver";
  // The last pair is newer than the compiler.
  for (const auto& [driver, architecture] : {std::pair{"12000", "50"},
                                             {"13000", "61"},
                                             {"13000", "70"},
                                             {"12000", "90"},
                                             {"12040", "86"},
                                             {"12080", "120"},
                                             {"14000", "150"}}) {
    SCOPED_TRACE(fmt::format("CUDA {}, sm_{}", driver, architecture));
    const Environment machine{{"CULVERT_SIM_DRIVER", driver},
                              {"CULVERT_SIM_ARCHITECTURE", architecture}};
    EXPECT_EQ(in_child_process(machine, run_workloads).out,
              std::string_view(driver) < "12060" ? "sub_devices " : "");
  }
}

TEST(OlderArchitectures, CanBeChosenOnANewerGpu) {
  const ChildOutput output = in_child_process({{"CULVERT_ARCHITECTURE", "52"}}, [] {
    EXPECT_EQ(device_info<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV), 5U);
    EXPECT_EQ(device_info<cl_bitfield>(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES) &
                  CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES,
              0U);
    const Program program = build_in(make_context(), R"(
      #ifdef __opencl_c_atomic_scope_all_devices
      #error The macros disagree with the queries.
      #endif
      kernel void k(void) {})",
                                     "-cl-std=CL3.0");
    EXPECT_THAT(binary_of(program), HasSubstr(".target sm_52"));
    run_workloads();
  });
  // Sub-devices depend on the GPU and its driver, so they are as they are without the setting.
  const bool has_parts = device_info<cl_uint>(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) > 0;
  EXPECT_EQ(output.out, has_parts ? "" : "sub_devices ");
}

TEST(OtherDrivers, BeforeCuda12GiveNoDeviceAndSayWhy) {
  if (!simulator_counters()) GTEST_SKIP() << "only the simulator passes for another driver";
  const ChildOutput output =
      in_child_process({{"CULVERT_SIM_DRIVER", "11080"}, {"CULVERT_LOG", "1"}}, [] {
        hide("cuCtxGetId");
        EXPECT_THAT(devices(), testing::IsEmpty());
      });
  EXPECT_THAT(output.err, HasSubstr("has CUDA 11.8, and 12.0 or later is needed"));
}

}  // namespace
}  // namespace culvert::test

#include <fmt/core.h>

#include "lib/support/settings.hpp"
#include "tools/culvert/commands.hpp"

namespace culvert::command {
namespace {

constexpr std::string_view kUsage = R"(Culvert is an OpenCL driver for NVIDIA GPUs.

culvert run [OPTION...] -- PROGRAM [ARGUMENT...]
    Run a program with Culvert as its only OpenCL platform.
    --simulate      Use a simulated GPU, which runs on the CPU.
    --profile       End with a table of its kernels, transfers and builds.
    --trace FILE    Write a timeline of them, which Perfetto opens.

culvert compile FILE [OPTION...]
    Compile OpenCL C or SPIR-V to PTX. It needs no GPU.
    --arch sm_90    The GPU to compile for (sm_75 if not given).
    --cuda 13.0     The oldest CUDA driver that must read the PTX (13.0 if not given).
    --options TEXT  Build options, as clBuildProgram takes them.
    --emit ptx|ir   Write PTX, or the optimised LLVM IR.
    -o FILE         Where to write, in place of standard output.

culvert doctor
    Check the loader, the driver, the GPUs and the compiler, and say how to mend what is wrong.

culvert cache [clear]
    Show the kernel cache's folder and size, or empty it.

culvert settings
    Print the settings as a Markdown page.

culvert --help | --version

Settings are environment variables. A size may end in K, M or G.
)";

constexpr std::string_view kPageOpening = R"(# Settings

<!-- This page is the output of `culvert settings`. The table is in lib/support/settings.cpp. -->

Settings are environment variables, read when a program first uses Culvert. A switch is `0`, `1`,
`off`, `on`, `false`, `true`, `no` or `yes`. A size may end in `K`, `M` or `G`. An empty or
malformed value leaves the default, and `culvert doctor` points out the malformed ones. Set-user-id
programs ignore them all.

| Variable | Default | Meaning |
|---|---|---|
)";

}  // namespace

int help() {
  fmt::print("{}\n", kUsage);
  for (const SettingDescription& row : setting_descriptions()) {
    fmt::print("{}={}\n    {}\n", row.variable, row.default_value, row.meaning);
  }
  return EXIT_SUCCESS;
}

int settings_page(Arguments arguments) {
  arguments.expect_end();
  fmt::print("{}", kPageOpening);
  for (const SettingDescription& row : setting_descriptions()) {
    const std::string_view quote = row.default_value.empty() ? "" : "`";
    fmt::print("| `{0}` | {1}{2}{1} | {3} |\n", row.variable, quote, row.default_value,
               row.meaning);
  }
  return EXIT_SUCCESS;
}

}  // namespace culvert::command

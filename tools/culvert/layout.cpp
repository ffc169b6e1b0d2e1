#include "tools/culvert/layout.hpp"

namespace culvert::command {

Layout find_layout() {
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  return {.driver = prefix / "lib/libculvert.so",
          .simulator = prefix / "lib/culvert/simulator/libcuda.so.1"};
}

}  // namespace culvert::command

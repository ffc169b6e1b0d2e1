#include "llvm-passes/registry.hpp"

namespace culvert::passes {
namespace {

template <void (*lowering)(llvm::Module&)>
void on_module(llvm::Module& module, binary::Executable&) {
  lowering(module);
}

constexpr Pass kPasses[] = {
    {"culvert-retarget", on_module<retarget>},
};

}  // namespace

std::span<const Pass> registry() {
  return kPasses;
}

}  // namespace culvert::passes

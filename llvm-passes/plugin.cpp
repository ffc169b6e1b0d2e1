// The registry as a plug-in: opt -load-pass-plugin culvert-passes.so -passes=culvert-retarget

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

#include <memory>

#include "llvm-passes/registry.hpp"

namespace culvert::passes {
namespace {

struct Adaptor : llvm::PassInfoMixin<Adaptor> {
  Pass pass;
  std::shared_ptr<binary::Executable> executable;

  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager&) const {
    pass.run(module, *executable);
    return llvm::PreservedAnalyses::none();
  }
};

void register_passes(llvm::PassBuilder& builder) {
  auto executable = std::make_shared<binary::Executable>();
  executable->target = {.compute_capability = 90, .driver_version = 13000};
  builder.registerPipelineParsingCallback(
      [executable](llvm::StringRef name, llvm::ModulePassManager& manager, auto) {
        for (const Pass& pass : registry()) {
          if (pass.name != std::string_view(name)) continue;
          manager.addPass(Adaptor{.pass = pass, .executable = executable});
          return true;
        }
        return false;
      });
}

}  // namespace
}  // namespace culvert::passes

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "culvert", "1", culvert::passes::register_passes};
}

#include <llvm/IR/InlineAsm.h>

#include "llvm-passes/common.hpp"

namespace culvert::passes {
namespace {

using namespace llvm;

bool mentions(StringRef code, std::initializer_list<StringRef> words) {
  return any_of(words, [&](StringRef word) { return code.contains(word); });
}

/// The carry flag passes between statements that name no operand in common.
bool uses_carry(StringRef code) {
  return mentions(code, {".cc", "addc", "subc", "madc"});
}

bool involves_other_threads(StringRef code) {
  return mentions(code, {"sync", "bar", "shfl", "vote", "activemask", "mma", "match", "elect",
                         "fence", "aligned", "call", "bra"});
}

}  // namespace

void classify_assembly(Module& module) {
  for (CallInst* call : collect<CallInst>(module)) {
    const auto* assembly = dyn_cast<InlineAsm>(call->getCalledOperand());
    if (!assembly) continue;
    const StringRef code = assembly->getAsmString();
    if (involves_other_threads(code)) {
      call->setConvergent();
      continue;
    }
    // Clang takes all assembly to be convergent, which forbids unrolling the loop around it.
    call->removeFnAttr(Attribute::Convergent);
    if (uses_carry(code) && !assembly->hasSideEffects()) {
      call->setCalledOperand(
          InlineAsm::get(assembly->getFunctionType(), code, assembly->getConstraintString(), true));
      call->setMemoryEffects(call->getMemoryEffects() | MemoryEffects::inaccessibleMemOnly());
    }
  }
}

}  // namespace culvert::passes

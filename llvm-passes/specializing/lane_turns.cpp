// Such turns are a race, which works while the loop stays a loop. Once its count is a constant, the
// optimiser unrolls it and makes one switch of the tests, whose cases run at once or in any order.

#include "llvm-passes/specializing/lane_turns.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "llvm-passes/combining/variation.hpp"

namespace culvert::passes {
namespace {

using namespace llvm;

SmallVector<Value*> reads_of(Function& function, ArrayRef<Intrinsic::ID> registers) {
  SmallVector<Value*> reads;
  copy_if(
      collect<IntrinsicInst>(function), std::back_inserter(reads),
      [&](const IntrinsicInst* call) { return is_contained(registers, call->getIntrinsicID()); });
  return reads;
}

/// Whether neighbours along one dimension get different values. A factor is taken not to be zero.
bool tells_apart(Strides& strides, Value* value) {
  if (const std::optional<std::int64_t> stride = strides.of(value)) return *stride != 0;
  auto* made = cast<Instruction>(value);
  if (!isa<GetElementPtrInst, CastInst, OverflowingBinaryOperator>(made)) return false;
  SmallVector<Value*> varying;
  copy_if(made->operand_values(), std::back_inserter(varying),
          [&](Value* operand) { return strides.of(operand) != 0; });
  return varying.size() == 1 && tells_apart(strides, varying.front());
}

class Turns {
 public:
  explicit Turns(Function& function) : dominators_(function), loops_(dominators_) {
    const auto add_dimension = [&](ArrayRef<Intrinsic::ID> ids) {
      dimensions_.emplace_back(function.getDataLayout(), reads_of(function, ids),
                               Strides::Holding::always);
    };
    add_dimension({Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_laneid});
    add_dimension(Intrinsic::nvvm_read_ptx_sreg_tid_y);
    add_dimension(Intrinsic::nvvm_read_ptx_sreg_tid_z);
  }

  bool is_taken_at(StoreInst& store) {
    Value* address = store.getPointerOperand();
    // Which of several lanes raises a flag makes no difference.
    if (isa<Constant>(store.getValueOperand()) ||
        all_of(objects_of(address), IsaPred<AllocaInst>)) {
      return false;
    }
    for (const DomTreeNode* node = dominators_.getNode(store.getParent());
         node && loops_.getLoopFor(node->getBlock()); node = node->getIDom()) {
      const BasicBlock* before = node->getBlock()->getUniquePredecessor();
      const auto* branch = before ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
      if (branch && branch->isConditional() && gives_turns(*branch, address)) return true;
    }
    return false;
  }

 private:
  /// Whether the branch parts lanes that may share the address, and does so differently in each
  /// trip of a loop that has no barrier and does not move the address.
  bool gives_turns(const BranchInst& branch, Value* address) {
    Value* condition = branch.getCondition();
    const auto parts_sharers = [&](Strides& strides) {
      return strides.of(condition) != 0 && !tells_apart(strides, address);
    };
    if (none_of(dimensions_, parts_sharers)) return false;
    for (const Loop* loop = loops_.getLoopFor(branch.getParent()); loop;
         loop = loop->getParentLoop()) {
      const auto has_barrier = [](const BasicBlock* block) {
        return any_of(*block, is_convergent);
      };
      if (any_of(loop->blocks(), has_barrier)) return false;
      ValueSet changing;
      changing.insert_range(make_pointer_range(loop->getHeader()->phis()));
      add_users(changing);
      if (changing.contains(condition) && !changing.contains(address)) return true;
    }
    return false;
  }

  DominatorTree dominators_;
  LoopInfo loops_;
  std::vector<Strides> dimensions_;
};

}  // namespace

bool lanes_take_turns(Function& function) {
  if (function.isDeclaration()) return false;
  Turns turns(function);
  return any_of(collect<StoreInst>(function),
                [&](StoreInst* store) { return turns.is_taken_at(*store); });
}

}  // namespace culvert::passes

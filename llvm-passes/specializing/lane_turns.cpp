// Such turns are a race, which works while the loop stays a loop. Once its count is a constant, the
// optimiser unrolls it and makes one switch of the tests, whose cases run at once or in any order.

#include "llvm-passes/specializing/lane_turns.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/PatternMatch.h>

#include "llvm-passes/combining/variation.hpp"
#include "llvm-passes/common/loop_analyses.hpp"

namespace culvert::passes {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

SmallVector<Value*> lane_ids(Function& function) {
  SmallVector<Value*> ids;
  copy_if(collect<IntrinsicInst>(function), std::back_inserter(ids), [](const IntrinsicInst* call) {
    return call->getIntrinsicID() == Intrinsic::nvvm_read_ptx_sreg_tid_x ||
           call->getIntrinsicID() == Intrinsic::nvvm_read_ptx_sreg_laneid;
  });
  return ids;
}

class Turns {
 public:
  explicit Turns(Function& function)
      : analyses_(function),
        strides_(function.getDataLayout(), lane_ids(function), Strides::Holding::always) {}

  bool is_taken_at(StoreInst& store) {
    if (all_of(objects_of(store.getPointerOperand()), IsaPred<AllocaInst>) ||
        strides_.of(store.getPointerOperand()).value_or(0) != 0) {
      return false;
    }
    for (const DomTreeNode* node = analyses_.dominators.getNode(store.getParent());
         node && analyses_.loops.getLoopFor(node->getBlock()); node = node->getIDom()) {
      const BasicBlock* before = node->getBlock()->getUniquePredecessor();
      const auto* branch = before ? dyn_cast<BranchInst>(before->getTerminator()) : nullptr;
      if (branch && branch->isConditional() &&
          picks_a_lane(branch->getCondition(), branch->getSuccessor(0) == node->getBlock())) {
        return true;
      }
    }
    return false;
  }

 private:
  /// Whether the condition has this outcome only where a loop's counter equals a lane's number.
  bool picks_a_lane(Value* condition, bool outcome) {
    Value* left = nullptr;
    Value* right = nullptr;
    if (outcome ? match(condition, m_LogicalAnd(m_Value(left), m_Value(right)))
                : match(condition, m_LogicalOr(m_Value(left), m_Value(right)))) {
      return picks_a_lane(left, outcome) || picks_a_lane(right, outcome);
    }
    const auto equal = outcome ? CmpInst::ICMP_EQ : CmpInst::ICMP_NE;
    if (!match(condition, m_SpecificICmp(equal, m_Value(left), m_Value(right)))) return false;
    if (strides_.of(left) == 0) std::swap(left, right);
    return strides_.of(left) != 0 && strides_.of(right) == 0 && counts_without_barriers(right);
  }

  bool counts_without_barriers(Value* value) {
    return analyses_.evolution.isSCEVable(value->getType()) &&
           SCEVExprContains(analyses_.evolution.getSCEV(value), [](const SCEV* part) {
             const auto* counter = dyn_cast<SCEVAddRecExpr>(part);
             return counter && none_of(counter->getLoop()->blocks(), [](const BasicBlock* block) {
                      return any_of(*block, is_convergent);
                    });
           });
  }

  LoopAnalyses analyses_;
  Strides strides_;
};

}  // namespace

bool lanes_take_turns(Function& function) {
  if (function.isDeclaration()) return false;
  Turns turns(function);
  return any_of(collect<StoreInst>(function),
                [&](StoreInst* store) { return turns.is_taken_at(*store); });
}

}  // namespace culvert::passes

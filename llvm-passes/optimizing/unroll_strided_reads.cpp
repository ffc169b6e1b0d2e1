// A sum over a buffer is written `for (i = get_global_id(0); i < n; i += get_global_size(0))`. LLVM
// leaves that loop alone, since its number of trips would cost a division, and so each work-item
// has one trip's loads under way at a time. But no count is needed: while four more steps stay
// below the bound, four trips can go without their tests. The loop itself then makes the last few.

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "llvm-passes/common/common.hpp"

namespace culvert::passes {
namespace {

using namespace llvm;

constexpr unsigned kRepeats = 4;
constexpr std::ptrdiff_t kShortBody = 32;

/// A block that repeats while `(counter += step) < bound`.
struct StridedLoop {
  BasicBlock* body;
  BasicBlock* entrance;
  PHINode* counter;
  Value* step;
  Value* bound;
  CmpInst::Predicate below;
};

/// A store to local memory, as in a loop that fills a tile, does not hold back the next trip's
/// loads.
bool only_reads_buffers(const BasicBlock& body) {
  const auto reads_buffer = [](const Instruction& instruction) {
    const auto* load = dyn_cast<LoadInst>(&instruction);
    return load && load->getPointerAddressSpace() == ptx::kGlobal;
  };
  const auto must_stay = [](const Instruction& instruction) {
    const auto* store = dyn_cast<StoreInst>(&instruction);
    if (store && store->getPointerAddressSpace() == ptx::kShared) return store->isAtomic();
    return instruction.mayHaveSideEffects() || is_convergent(instruction);
  };
  return any_of(body, reads_buffer) && none_of(body, must_stay);
}

std::optional<StridedLoop> as_strided(const Loop& loop) {
  using namespace PatternMatch;
  BasicBlock* body = loop.getHeader();
  const ICmpInst* test = loop.getLatchCmpInst();
  if (loop.getNumBlocks() != 1 || !body->hasNPredecessors(2) || !test ||
      body->sizeWithoutDebug() > kShortBody || hasUnrollTransformation(&loop) != TM_Unspecified ||
      !only_reads_buffers(*body)) {
    return std::nullopt;
  }
  const bool repeats_if_true = body->getTerminator()->getSuccessor(0) == body;
  CmpInst::Predicate below = repeats_if_true ? test->getPredicate() : test->getInversePredicate();
  Value* next = test->getOperand(0);
  Value* bound = test->getOperand(1);
  if (ICmpInst::isGT(below)) {
    std::swap(next, bound);
    below = CmpInst::getSwappedPredicate(below);
  }
  if (!ICmpInst::isLT(below) || !loop.isLoopInvariant(bound)) return std::nullopt;
  for (PHINode& counter : body->phis()) {
    Value* step = nullptr;
    if (counter.getIncomingValueForBlock(body) == next &&
        match(next, m_c_Add(m_Specific(&counter), m_Value(step))) && !isa<Constant>(step) &&
        loop.isLoopInvariant(step)) {
      return StridedLoop{body, loop.getLoopPredecessor(), &counter, step, bound, below};
    }
  }
  return std::nullopt;
}

/// Appends one trip to `block`. `state` holds the values of the loop's phis, before it and after.
void append_trip(BasicBlock& body, BasicBlock& block, std::vector<Value*>& state) {
  ValueToValueMapTy copies;
  for (auto [phi, value] : zip(body.phis(), state)) copies[&phi] = value;
  for (Instruction& original :
       make_range(body.getFirstNonPHIIt(), body.getTerminator()->getIterator())) {
    Instruction* copy = original.clone();
    copy->insertInto(&block, block.end());
    RemapInstruction(copy, copies, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    copies[&original] = copy;
  }
  for (auto [phi, value] : zip(body.phis(), state)) {
    Value* next = phi.getIncomingValueForBlock(&body);
    Value* copied = copies.lookup(next);
    value = copied ? copied : next;
  }
}

/// What the counter must be below for the next `kRepeats` steps to stay below the bound. Nothing
/// is, if the step is negative or so large that those would overflow.
Value* limit_of(IRBuilder<>& builder, const StridedLoop& loop) {
  const unsigned bits = loop.step->getType()->getIntegerBitWidth();
  const bool is_signed = CmpInst::isSigned(loop.below);
  Value* span = builder.CreateMul(loop.step, builder.getIntN(bits, kRepeats));
  Value* limit = builder.CreateBinaryIntrinsic(
      is_signed ? Intrinsic::ssub_sat : Intrinsic::usub_sat, loop.bound, span);
  Value* longest_step = builder.getInt(APInt::getSignedMaxValue(bits).udiv(kRepeats));
  Value* lowest = builder.getInt(is_signed ? APInt::getSignedMinValue(bits) : APInt::getZero(bits));
  return builder.CreateSelect(builder.CreateICmpULE(loop.step, longest_step), limit, lowest);
}

void add_unrolled_copy(const StridedLoop& loop) {
  BasicBlock& body = *loop.body;
  BasicBlock* choice = SplitEdge(loop.entrance, &body);
  BasicBlock* unrolled =
      BasicBlock::Create(body.getContext(), body.getName() + ".unrolled", body.getParent(), &body);

  IRBuilder<> builder(unrolled);
  std::vector<Value*> state;
  for (const PHINode& phi : body.phis()) state.push_back(builder.CreatePHI(phi.getType(), 2));
  for (unsigned trip = 0; trip < kRepeats; ++trip) append_trip(body, *unrolled, state);
  // The back end would keep a pointer for each load of each trip, if it could follow the counter.
  for (auto [phi, last] : zip(body.phis(), state)) {
    if (&phi == loop.counter) last = builder.CreateFreeze(last);
  }
  for (auto [phi, copy, last] : zip(body.phis(), unrolled->phis(), state)) {
    copy.addIncoming(phi.getIncomingValueForBlock(choice), choice);
    copy.addIncoming(last, unrolled);
    phi.addIncoming(last, unrolled);
  }

  choice->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(choice);
  Value* limit = limit_of(builder, loop);
  for (BasicBlock* block : {choice, unrolled}) {
    builder.SetInsertPoint(block);
    Value* counter = loop.counter->getIncomingValueForBlock(block);
    builder.CreateCondBr(builder.CreateICmp(loop.below, counter, limit), unrolled, &body);
  }
}

}  // namespace

void unroll_strided_reads(Module& module) {
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    const LoopInfo loops{DominatorTree(function)};
    std::vector<StridedLoop> found;
    for (const Loop* loop : loops.getLoopsInPreorder()) {
      if (const std::optional<StridedLoop> strided = as_strided(*loop)) found.push_back(*strided);
    }
    for_each(found, add_unrolled_copy);
  }
}

}  // namespace culvert::passes

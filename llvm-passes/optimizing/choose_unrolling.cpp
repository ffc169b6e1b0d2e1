// Decides how often to repeat the body of each loop that was not unrolled wholly. LLVM would repeat
// a small loop four times, and only if its number of trips is quickly computed.

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "llvm-passes/common/common.hpp"
#include "llvm-passes/common/loop_analyses.hpp"
#include "llvm-passes/optimizing/unrolling.hpp"

namespace culvert::passes {
namespace {

using namespace llvm;

/// The counter, its test and the branch, which the copies of a body share.
constexpr unsigned kLoopOverhead = 3;

constexpr unsigned kDefaultRepeats = 4;

/// A body of this many instructions spends 1% of its time on the loop, and fits the first-level
/// instruction cache.
constexpr unsigned kLongBody = 256;
constexpr unsigned kManyTrips = 128;
constexpr unsigned kRepeatsWithAccesses = 8;
constexpr unsigned kShortBody = 64;

/// The loads that a thread should have under way when there are too few threads to hide them.
constexpr unsigned kLoadsInFlight = 256;
constexpr unsigned kLongestBody = 2048;

struct Body {
  unsigned size = 0;
  unsigned buffer_loads = 0;
  bool accesses_memory = false;
  bool converges = false;
};

Body measure(const Loop& loop) {
  Body body;
  for (const BasicBlock* block : loop.blocks()) {
    for (const Instruction& instruction : *block) {
      const auto* load = dyn_cast<LoadInst>(&instruction);
      if (emits_code(instruction)) ++body.size;
      if (load && load->getPointerAddressSpace() == ptx::kGlobal) ++body.buffer_loads;
      body.accesses_memory |= instruction.mayReadOrWriteMemory();
      body.converges |= is_convergent(instruction);
    }
  }
  body.size = std::max(body.size, kLoopOverhead + 1) - kLoopOverhead;
  return body;
}

/// LLVM would afterwards mark the loop `nounroll`, which also binds the assembler. It leaves that
/// out when it is told what else to put there.
void repeat(Loop& loop, unsigned count) {
  LLVMContext& context = loop.getHeader()->getContext();
  const auto node = [&](StringRef name, auto*... operands) {
    return MDNode::get(context, {MDString::get(context, name), operands...});
  };
  Constant* number = ConstantInt::get(Type::getInt32Ty(context), count);
  loop.setLoopID(makePostTransformationMetadata(
      context, loop.getLoopID(), {},
      {node("llvm.loop.unroll.count", ConstantAsMetadata::get(number)),
       node("llvm.loop.unroll.followup_unrolled", node("llvm.loop.mustprogress"))}));
}

/// How often to repeat an innermost loop's body, or 0 to leave that to LLVM.
unsigned repeats_for(const Loop& loop, const Body& body, unsigned trips) {
  const bool has_few_threads = loop.getHeader()->getParent()->hasFnAttribute(kFewThreadsAttribute);
  if (has_few_threads && body.buffer_loads > 0 && loop.getNumBlocks() == 1 && trips != 0) {
    return bit_floor(
        std::min({kLoadsInFlight / body.buffer_loads, kLongestBody / body.size, trips}));
  }
  if (trips < kManyTrips || body.size > kShortBody) return 0;
  const unsigned without_remainder = 1U << countr_zero(trips);
  if (!body.accesses_memory) return std::min(without_remainder, bit_floor(kLongBody / body.size));
  return std::min(without_remainder, kRepeatsWithAccesses);
}

/// LLVM leaves `for (i = first; i < n; i += 32)` alone, because it takes a few instructions to
/// count the trips. The assembler multiplies a body by four at most, so four trips' loads would be
/// under way where NVIDIA's code has sixteen.
bool is_worth_counting(const Loop& loop, const Body& body, ScalarEvolution& evolution) {
  if (loop.getNumBlocks() != 1 || body.size > kShortBody || body.converges ||
      body.buffer_loads == 0 || body.buffer_loads >= kDefaultRepeats ||
      getBooleanLoopAttribute(&loop, "llvm.loop.unroll.runtime.disable")) {
    return false;
  }
  const auto divides_by_variable = [](const SCEV* part) {
    const auto* quotient = dyn_cast<SCEVUDivExpr>(part);
    return quotient && !isa<SCEVConstant>(quotient->getRHS());
  };
  const SCEV* count = evolution.getBackedgeTakenCount(&loop);
  const unsigned most_trips = evolution.getSmallConstantMaxTripCount(&loop);
  return !isa<SCEVCouldNotCompute>(count) && !SCEVExprContains(count, divides_by_variable) &&
         (most_trips == 0 || most_trips >= kDefaultRepeats * kDefaultRepeats);
}

}  // namespace

void choose_unrolling(Function& function) {
  LoopAnalyses analyses(function);
  for (Loop* loop : analyses.loops.getLoopsInPreorder()) {
    if (hasUnrollTransformation(loop) != TM_Unspecified) continue;
    const unsigned trips = analyses.evolution.getSmallConstantTripCount(loop);
    if (loop->isInnermost()) {
      const Body body = measure(*loop);
      const unsigned repeats = repeats_for(*loop, body, trips);
      if (repeats > kDefaultRepeats) {
        repeat(*loop, repeats);
      } else if (trips == 0 && is_worth_counting(*loop, body, analyses.evolution)) {
        repeat(*loop, kDefaultRepeats);
      }
    } else if (trips == 0) {
      // Copies of an inner loop cannot overlap, so they gain nothing, and cost registers.
      addStringMetadataToLoop(loop, "llvm.loop.unroll.runtime.disable", 1);
    }
  }
}

}  // namespace culvert::passes

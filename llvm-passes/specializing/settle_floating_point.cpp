// LLVM's back end and NVIDIA's assembler each fuse a product with a sum in the same basic block.
// Blocks differ between a kernel and its variants, so this pass makes the same choices once, for
// them all, and then withdraws every licence. The PTX then names a rounding on each instruction,
// which the assembler respects.

#include <llvm/IR/PatternMatch.h>

#include "llvm-passes/common/common.hpp"
#include "llvm-passes/common/fusion.hpp"
#include "llvm-passes/specializing/run_time_values.hpp"

namespace culvert::passes {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

constexpr StringLiteral kLicences[] = {"no-nans-fp-math", "no-infs-fp-math", "unsafe-fp-math",
                                       "no-signed-zeros-fp-math", "approx-func-fp-math"};

/// Whether nothing but sums in its own block uses a value, or its negation.
bool only_feeds_sums(const Instruction& value) {
  return all_of(value.users(), [&](const User* each) {
    const auto& user = cast<Instruction>(*each);
    return user.getParent() == value.getParent() &&
           (may_fuse(user) || (isa<UnaryOperator>(user) && only_feeds_sums(user)));
  });
}

/// Like NVIDIA's assembler, this fuses a product only if nothing will need its rounded value,
/// unless the maths is relaxed. Otherwise `p - floor(p)` could be negative. Of two products, the
/// one with fewer uses is the likelier to vanish.
bool fuse_product(BinaryOperator& sum) {
  Term chosen = term_of(sum, 0);
  const Term second = term_of(sum, 1);
  if (chosen.value == second.value) return false;
  const auto can_fuse = [&](const Term& term) {
    return is_product(term.value) && (sum.hasAllowReassoc() || only_feeds_sums(*term.value));
  };
  if (can_fuse(second) &&
      (!can_fuse(chosen) || second.value->getNumUses() < chosen.value->getNumUses())) {
    chosen = second;
  }
  if (!can_fuse(chosen)) return false;
  fuse(sum, chosen, chosen.value->getOperand(0), chosen.value->getOperand(1));
  return true;
}

/// Where sums may be reordered, `fma(a, b, c * d) + e` becomes `fma(a, b, fma(c, d, e))`.
bool fuse_into_chain(BinaryOperator& sum) {
  if (sum.getOpcode() != Instruction::FAdd || !sum.hasAllowReassoc()) return false;
  const auto is_link = [&](const Value* value) {
    const auto* link = dyn_cast<Instruction>(value);
    return link && link->hasOneUse() && link->getParent() == sum.getParent();
  };
  for (const unsigned side : {0, 1}) {
    SmallVector<Instruction*> chain;
    Value* end = sum.getOperand(side);
    while (is_link(end) && match(end, m_Intrinsic<Intrinsic::fma>())) {
      end = chain.emplace_back(cast<Instruction>(end))->getOperand(2);
    }
    if (chain.empty() || !is_link(end) || !is_product(end)) continue;
    auto* product = cast<Instruction>(end);
    IRBuilder<> builder(&sum);
    Value* fused = builder.CreateIntrinsic(
        Intrinsic::fma, {sum.getType()},
        {product->getOperand(0), product->getOperand(1), sum.getOperand(1 - side)});
    replace(*product, fused);
    for (Instruction* link : reverse(chain)) link->moveBefore(sum.getIterator());
    replace(sum, chain.front());
    return true;
  }
  return false;
}

bool is_approximate_quotient(const Instruction* value) {
  return value && value->getType()->isFloatTy() &&
         (match(value, m_Intrinsic<Intrinsic::nvvm_div_full>()) ||
          match(value, m_Intrinsic<Intrinsic::nvvm_div_full_ftz>()) ||
          (value->getOpcode() == Instruction::FDiv && value->hasApproxFunc()));
}

/// The two factors as which the assembler computes an approximate quotient. It scales both operands
/// if the divisor or its reciprocal would be denormal, unless that need not be accurate.
std::pair<Value*, Value*> factors_of(Instruction& quotient) {
  IRBuilder<> builder(&quotient);
  Value* dividend = quotient.getOperand(0);
  Value* divisor = quotient.getOperand(1);
  const auto number = [&](float value) { return ConstantFP::get(builder.getFloatTy(), value); };
  if (const auto* literal = dyn_cast<ConstantFP>(divisor);
      literal && literal->getValue().isNormal()) {
    const APFloat reciprocal = APFloat(1.0F) / literal->getValue();
    if (reciprocal.isNormal()) return {dividend, number(reciprocal.convertToFloat())};
  }
  const DenormalMode mode = quotient.getFunction()->getDenormalMode(APFloat::IEEEsingle());
  if (isa<CallInst>(quotient) || mode.Output != DenormalMode::PreserveSign) {
    Value* size = builder.CreateUnaryIntrinsic(Intrinsic::fabs, divisor);
    Value* scale = builder.CreateSelect(builder.CreateFCmpOGT(size, number(0x1p126F)),
                                        number(0x1p-2F), number(1));
    scale = builder.CreateSelect(builder.CreateFCmpOLT(size, number(0x1p-126F)), number(0x1p24F),
                                 scale);
    dividend = builder.CreateFMul(dividend, scale);
    divisor = builder.CreateFMul(divisor, scale);
  }
  return {dividend, builder.CreateIntrinsic(Intrinsic::nvvm_rcp_approx_ftz_f, {divisor})};
}

/// A divisor that was an integer needs no scaling. The assembler could tell that too, but not once
/// the divisor is hidden from it.
void multiply_by_reciprocals_of_integers(BasicBlock& block) {
  for (Instruction& quotient : make_early_inc_range(block)) {
    if (!is_approximate_quotient(&quotient) || match(quotient.getOperand(0), m_FPOne()) ||
        !isa<SIToFPInst, UIToFPInst>(quotient.getOperand(1)) ||
        cast<CastInst>(quotient.getOperand(1))->getSrcTy()->getScalarSizeInBits() > 64) {
      continue;
    }
    IRBuilder<> builder(&quotient);
    Value* reciprocal =
        builder.CreateIntrinsic(Intrinsic::nvvm_rcp_approx_ftz_f, {quotient.getOperand(1)});
    FastMathFlags flags;
    flags.setAllowContract();
    replace(quotient, builder.CreateFMulFMF(quotient.getOperand(0), reciprocal, flags));
  }
}

void fuse_quotient(BinaryOperator& sum) {
  for (const unsigned side : {0, 1}) {
    const Term term = term_of(sum, side);
    if (!is_approximate_quotient(term.value) || !term.value->hasOneUse()) continue;
    // A bare reciprocal is one instruction already.
    if (isa<BinaryOperator>(term.value) && match(term.value->getOperand(0), m_FPOne())) continue;
    const auto [left, right] = factors_of(*term.value);
    return fuse(sum, term, left, right);
  }
}

/// Where the options allow it, several divisions by one number share its reciprocal.
void share_reciprocals(BasicBlock& block) {
  MapVector<Value*, SmallVector<Instruction*>> by_divisor;
  for (Instruction& division : block) {
    if (division.getOpcode() == Instruction::FDiv && division.hasAllowReciprocal()) {
      by_divisor[division.getOperand(1)].push_back(&division);
    }
  }
  for (const auto& divisions : make_second_range(by_divisor)) {
    if (divisions.size() < 2) continue;
    Instruction* first = divisions.front();
    Value* reciprocal = IRBuilder<>(first).CreateFDivFMF(ConstantFP::get(first->getType(), 1),
                                                         first->getOperand(1), first);
    for (Instruction* division : divisions) {
      Value* dividend = division->getOperand(0);
      replace(*division, match(dividend, m_FPOne())
                             ? reciprocal
                             : IRBuilder<>(division).CreateFMulFMF(dividend, reciprocal, division));
    }
  }
}

/// On these, the flag for approximate functions only chooses the instruction.
bool has_approximate_form(const Instruction& instruction) {
  constexpr Intrinsic::ID kFunctions[] = {Intrinsic::sqrt, Intrinsic::sin,  Intrinsic::cos,
                                          Intrinsic::exp2, Intrinsic::log2, Intrinsic::tanh};
  if (instruction.getType()->getScalarType()->isDoubleTy()) return false;
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  return call ? is_contained(kFunctions, call->getIntrinsicID())
              : instruction.getOpcode() == Instruction::FDiv;
}

void withdraw_licences(Function& function) {
  for (const StringRef licence : kLicences) function.removeFnAttr(licence);
  for (Instruction& instruction : instructions(function)) {
    if (!isa<FPMathOperator>(instruction)) continue;
    FastMathFlags kept;
    kept.setApproxFunc(instruction.hasApproxFunc() && has_approximate_form(instruction));
    instruction.copyFastMathFlags(kept);
    if (match(&instruction, m_Intrinsic<Intrinsic::fmuladd>())) {
      cast<CallInst>(instruction)
          .setCalledFunction(Intrinsic::getOrInsertDeclaration(function.getParent(), Intrinsic::fma,
                                                               {instruction.getType()}));
    }
  }
}

/// The code generator would pass such a NaN on, where the GPU's arithmetic gives its own.
void hide_literal_nans(Function& function) {
  for (Instruction* instruction : collect<Instruction>(function)) {
    if (!isa<BinaryOperator>(instruction) && !match(instruction, m_Intrinsic<Intrinsic::fma>()))
      continue;
    for (Use& operand : instruction->operands()) {
      if (match(operand.get(), m_NaN())) hide(operand);
    }
  }
}

}  // namespace

void settle_floating_point(Module& module) {
  for (Function& function : module) {
    for (BasicBlock& block : function) {
      share_reciprocals(block);
      multiply_by_reciprocals_of_integers(block);
      for (Instruction& instruction : make_early_inc_range(block)) {
        if (!may_fuse(instruction)) continue;
        auto& sum = cast<BinaryOperator>(instruction);
        if (!fuse_product(sum) && !fuse_into_chain(sum)) fuse_quotient(sum);
      }
    }
    withdraw_licences(function);
    hide_literal_nans(function);
    hide_from_approximations(function);
  }
}

}  // namespace culvert::passes

// New constants would let the optimiser compute what the generic code leaves to the GPU, and the
// two do not always agree. LLVM drops a multiplication by one, which on the GPU flushes a denormal
// and replaces a NaN. It takes a conversion out of range, a division by zero and a signed overflow
// never to happen, while the GPU gives each a value. So the operands go behind an identity that the
// optimiser cannot see through, until it has finished. So does the result of a division that may be
// by zero, which LLVM would take to lie in a range that the GPU's does not.

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/PatternMatch.h>

#include "llvm-passes/common/common.hpp"
#include "llvm-passes/specializing/run_time_values.hpp"

namespace culvert::passes {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

/// An identity that shows nothing of its operand. LLVM's own, for floating point, shows its class.
constexpr StringLiteral kSeal = "culvert.sealed.";
constexpr StringLiteral kResultSeal = "culvert.sealed.result.";

/// Each role has an identity of its own, or a dividend and a divisor that are equal would cancel.
Value* seal(IRBuilder<>& builder, Value* value, const Twine& role) {
  Type* type = value->getType();
  std::string name = role.str();
  raw_string_ostream(name) << *type;
  Module& module = *builder.GetInsertBlock()->getModule();
  auto* identity = cast<Function>(module.getOrInsertFunction(name, type, type).getCallee());
  identity->setDoesNotAccessMemory();
  identity->setDoesNotThrow();
  identity->setWillReturn();
  identity->setSpeculatable();
  identity->setNoSync();
  return builder.CreateCall(identity, {value});
}

/// What is behind a seal, or null if `value` is none.
Value* sealed_value(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  const bool is_seal = call && (call->getIntrinsicID() == Intrinsic::arithmetic_fence ||
                                call->getCalledOperand()->getName().starts_with(kSeal));
  return is_seal ? call->getArgOperand(0) : nullptr;
}

Value* behind_seal(Value* value) {
  return sealed_value(value) ? sealed_value(value) : value;
}

/// Whether it does more with its floating-point operands than move their bits.
bool computes(const Instruction& instruction) {
  return isa<BinaryOperator, UnaryOperator, FCmpInst, CallInst>(instruction) ||
         (isa<CastInst>(instruction) && !isa<BitCastInst>(instruction));
}

/// Whether a division by it is defined for every dividend.
bool is_safe_divisor(const Value* value) {
  const APInt* number = nullptr;
  return match(value, m_APInt(number)) && !number->isZero() && !number->isAllOnes();
}

/// The arithmetic of indices, where an overflow would have faulted in the generic code.
SetVector<Value*> index_arithmetic(Function& function) {
  constexpr unsigned kLinear[] = {Instruction::Add,  Instruction::Sub,  Instruction::Mul,
                                  Instruction::Shl,  Instruction::Or,   Instruction::PHI,
                                  Instruction::SExt, Instruction::ZExt, Instruction::Trunc};
  SetVector<Value*> found;
  found.insert_range(collect<GetElementPtrInst>(function));
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (Value* operand : cast<User>(found[next])->operand_values()) {
      if (is_contained(kLinear, Operator::getOpcode(operand))) found.insert(operand);
    }
  }
  return found;
}

/// LLVM takes the conversion of an infinity or a NaN for zero, unless that is the GPU's own
/// instruction. Narrow types have none, so their operands get the seal that shows nothing.
Instruction& as_instruction_of_gpu(Instruction& instruction) {
  constexpr Intrinsic::ID kConversions[] = {Intrinsic::nvvm_f2i_rz,  Intrinsic::nvvm_f2ui_rz,
                                            Intrinsic::nvvm_f2ll_rz, Intrinsic::nvvm_f2ull_rz,
                                            Intrinsic::nvvm_d2i_rz,  Intrinsic::nvvm_d2ui_rz,
                                            Intrinsic::nvvm_d2ll_rz, Intrinsic::nvvm_d2ull_rz};
  if (!isa<FPToSIInst, FPToUIInst>(instruction)) return instruction;
  Value* number = instruction.getOperand(0);
  const bool is_double = number->getType()->isDoubleTy();
  const bool is_long = instruction.getType()->isIntegerTy(64);
  if (!(is_double || number->getType()->isFloatTy()) ||
      !(is_long || instruction.getType()->isIntegerTy(32))) {
    return instruction;
  }
  const int index =
      (is_double ? 4 : 0) + (is_long ? 2 : 0) + (isa<FPToUIInst>(instruction) ? 1 : 0);
  CallInst* call = IRBuilder<>(&instruction).CreateIntrinsic(kConversions[index], {number});
  replace(instruction, call);
  return *call;
}

/// The generic code has its literals too, and what folds here has folded there. But a literal
/// dividend bounds the result, in a way that does not hold for a divisor of zero. And the addition
/// of a zero goes once the other term's sign is known.
bool is_safe_literal(const Use& operand, bool may_trap) {
  if (!isa<Constant>(operand) || (may_trap && operand.getOperandNo() == 0)) return false;
  return !match(operand.getUser(), m_c_FAdd(m_Specific(operand.get()), m_Value())) ||
         !match(operand.get(), m_AnyZeroFP());
}

void seal_operands(Instruction& instruction) {
  const bool may_trap = instruction.isIntDivRem() && !is_safe_divisor(instruction.getOperand(1));
  IRBuilder<> builder(&instruction);
  for (Use& operand : instruction.operands()) {
    if (is_safe_literal(operand, may_trap)) continue;
    if (may_trap || isa<FPToSIInst, FPToUIInst>(instruction)) {
      operand.set(seal(builder, operand, kSeal + Twine(operand.getOperandNo()) + "."));
    } else if (operand->getType()->isFPOrFPVectorTy()) {
      operand.set(builder.CreateArithmeticFence(operand, operand->getType()));
    }
  }
  if (may_trap) {
    builder.SetInsertPoint(instruction.getNextNode());
    Value* sealed = seal(builder, &instruction, kResultSeal);
    instruction.replaceUsesWithIf(sealed, [&](const Use& use) { return use.getUser() != sealed; });
  }
  // Merging two calls would turn their literals into a run-time choice.
  auto* call = dyn_cast<CallInst>(&instruction);
  if (call && is_approximate(*call)) call->setCannotMerge();
}

/// Where the first optimisation took something never to happen, the generic code runs on all the
/// same. Constants that prove it does happen must not delete the rest of the kernel.
void forget_the_impossible(Function& function) {
  for (AssumeInst* assumption : collect<AssumeInst>(function)) assumption->eraseFromParent();
  for (UnreachableInst* end : collect<UnreachableInst>(function)) {
    IRBuilder<>(end).CreateIntrinsic(Intrinsic::nvvm_exit, {});
  }
}

/// Whether the back end and the assembler can do nothing with this constant operand but encode it.
bool is_harmless(const Use& operand, const Value* constant) {
  const auto* user = cast<Instruction>(operand.getUser());
  if (user->isIntDivRem()) return is_safe_divisor(behind_seal(user->getOperand(1)));
  // The optimiser may have moved a seal above a phi or a select, away from what computes with it.
  if (!computes(*user)) return false;
  const APFloat* number = nullptr;
  if (!match(constant, m_APFloat(number)) || !number->isNormal() ||
      abs(*number).isExactlyValue(1.0)) {
    return false;
  }
  const bool is_exact = is_contained<unsigned>({Instruction::FAdd, Instruction::FSub,
                                                Instruction::FMul, Instruction::FCmp},
                                               user->getOpcode()) ||
                        match(user, m_Intrinsic<Intrinsic::fma>());
  return is_exact && any_of(user->operands(),
                            [](const Use& other) { return !isa<Constant>(behind_seal(other)); });
}

/// Whether it seals the result of a division whose divisor may still be zero.
bool seals_doubtful_result(const CallInst& call) {
  const auto* division = dyn_cast<BinaryOperator>(call.getArgOperand(0));
  return call.getCalledOperand()->getName().starts_with(kResultSeal) &&
         !(division && division->isIntDivRem() &&
           is_safe_divisor(behind_seal(division->getOperand(1))));
}

/// The back end takes `x % x` for zero, which on the GPU it is not if `x` is zero.
void part_equal_operands(Function& function) {
  for (BinaryOperator* division : collect<BinaryOperator>(function)) {
    if (!division->isIntDivRem()) continue;
    Value* divisor = behind_seal(division->getOperand(1));
    if (divisor != behind_seal(division->getOperand(0)) || is_safe_divisor(divisor)) continue;
    IRBuilder<> builder(division);
    // The shift makes it another zero than the one that may hide the dividend.
    Value* zero = builder.CreateZExtOrTrunc(builder.CreateAShr(run_time_zero(builder), 1),
                                            divisor->getType()->getScalarType());
    if (const auto* vector = dyn_cast<VectorType>(divisor->getType())) {
      zero = builder.CreateVectorSplat(vector->getElementCount(), zero);
    }
    division->setOperand(1, builder.CreateXor(divisor, zero));
  }
}

}  // namespace

void seal_arithmetic(Module& module) {
  for (Function& function : module) {
    forget_the_impossible(function);
    const SetVector<Value*> indices = index_arithmetic(function);
    for (Instruction* instruction : collect<Instruction>(function)) {
      if (!indices.contains(instruction)) instruction->dropPoisonGeneratingFlags();
      if (computes(*instruction)) seal_operands(as_instruction_of_gpu(*instruction));
    }
  }
}

void release_divisors(Module& module) {
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    // One divisor may be the quotient of an earlier division, so constants are followed on the way.
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
      for (Instruction& instruction : *block) {
        const Value* divisor = instruction.isIntDivRem() ? instruction.getOperand(1) : nullptr;
        if (divisor && sealed_value(divisor) && is_safe_divisor(sealed_value(divisor))) {
          for (Use& operand : instruction.operands()) {
            if (Value* value = sealed_value(operand)) operand.set(value);
          }
          for (User* user : to_vector(instruction.users())) {
            if (sealed_value(user)) user->replaceAllUsesWith(&instruction);
          }
        }
        Value* simpler = simplifyInstruction(&instruction, module.getDataLayout());
        if (simpler && isa<Constant>(simpler)) instruction.replaceAllUsesWith(simpler);
      }
    }
  }
}

void unseal_arithmetic(Module& module) {
  for (Function& function : module) {
    part_equal_operands(function);
    for (CallInst* call : collect<CallInst>(function)) {
      Value* value = sealed_value(call);
      if (!value) continue;
      if (seals_doubtful_result(*call)) {
        hide(call->getArgOperandUse(0));
      } else if (isa<Constant>(value)) {
        call->replaceUsesWithIf(value, [&](const Use& use) { return is_harmless(use, value); });
        if (!call->use_empty()) hide(call->getArgOperandUse(0));
      }
      replace(*call, call->getArgOperand(0));
    }
    hide_from_approximations(function);
  }
}

}  // namespace culvert::passes

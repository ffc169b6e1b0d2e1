// The GPU negates a float, and takes its magnitude, by arithmetic, which replaces a NaN and may
// flush a denormal. To LLVM both only change the sign bit, so it makes `-x` of `as_uint(x) ^ sign`,
// and the other way round. The first spoils a sort key, or an integer that is kept in a float. The
// second depends on the code nearby, which differs in a variant. So does whether the assembler
// folds the change into a choice between two floats, which is logic again.

#include <llvm/IR/PatternMatch.h>

#include "llvm-passes/common/common.hpp"
#include "llvm-passes/specializing/run_time_values.hpp"

namespace culvert::passes {
namespace {

using namespace llvm;
using namespace llvm::PatternMatch;

bool changes_sign(const Value* value) {
  return isa<UnaryOperator>(value) || match(value, m_FAbs(m_Value()));
}

/// Whether the value may go elsewhere than into arithmetic, which would treat it alike either way.
bool shows_its_bits(const Value& value) {
  // An unrolled search is one long chain of selects, which each of its links would follow.
  constexpr std::size_t kMostUsers = 256;
  SetVector<const User*> users;
  users.insert_range(value.users());
  for (std::size_t next = 0; next < users.size(); ++next) {
    if (next == kMostUsers) return true;
    const User* user = users[next];
    if (isa<PHINode, SelectInst, FreezeInst>(user) || changes_sign(user) ||
        match(user, m_CopySign(m_Value(), m_Value()))) {
      users.insert_range(user->users());
    } else if (const auto* call = dyn_cast<IntrinsicInst>(user)) {
      if (!call->doesNotAccessMemory()) return true;
    } else if (isa<BitCastInst>(user) || !isa<BinaryOperator, FCmpInst, CastInst>(user)) {
      return true;
    }
  }
  return false;
}

std::vector<Instruction*> visible_sign_changes(Function& function,
                                               Type::TypeID type = Type::FloatTyID) {
  std::vector<Instruction*> changes = collect<Instruction>(function);
  erase_if(changes, [&](const Instruction* each) {
    return each->getType()->getScalarType()->getTypeID() != type || !changes_sign(each) ||
           !shows_its_bits(*each);
  });
  return changes;
}

/// Whether the code generator would see a cast to or from an integer as part of a sign change.
bool go_together(const Value* source, const Instruction& user) {
  const auto* made = dyn_cast<Instruction>(source);
  if (!made || !made->hasOneUse() || made->getParent() != user.getParent()) return false;
  return match(made, m_BitCast(m_Value()))
             ? made->getOperand(0)->getType()->isIntegerTy()
             : isa<BitCastInst>(user) && user.getType()->isIntegerTy();
}

/// The code generator casts a float to an integer when it merges its access with an integer's, as a
/// variant's alignment may allow. A float that arithmetic has made has no bits to lose.
bool may_become_logic(const Instruction& change) {
  const Value* operand = change.getOperand(0);
  if (isa<BitCastInst, LoadInst>(operand) || changes_sign(operand)) return true;
  return any_of(change.users(), [&](const User* user) {
    return isa<BitCastInst>(user) ||
           (isa<StoreInst>(user) && !isa<BinaryOperator, IntrinsicInst, CastInst>(operand));
  });
}

/// A magnitude of what arithmetic has made is the same either way.
bool is_visibly_chosen(const Use& use) {
  return isa<SelectInst, PHINode>(use.getUser()) && shows_its_bits(*use.getUser()) &&
         !match(use.get(), m_FAbs(m_BinOp()));
}

Value* as_logic(IRBuilder<>& builder, const Instruction& change, Value* bits) {
  const APInt sign = APInt::getSignMask(bits->getType()->getScalarSizeInBits());
  return isa<UnaryOperator>(change) ? builder.CreateXor(bits, sign)
                                    : builder.CreateAnd(bits, ~sign);
}

Value* logic_in_place_of(Instruction& change) {
  IRBuilder<> builder(&change);
  Type* type = change.getType();
  Type* bits = type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits()));
  Value* changed = as_logic(builder, change, builder.CreateBitCast(change.getOperand(0), bits));
  return builder.CreateBitCast(changed, type);
}

}  // namespace

/// The optimiser leaves integer logic alone in a function that has this attribute.
void forbid_sign_arithmetic(Function& function) {
  function.addFnAttr(Attribute::NoImplicitFloat);
}

/// Does for floats what the code generator and the assembler would, so that every variant starts
/// from the result. NVIDIA's driver has no arithmetic on halves, so theirs are always logic.
void settle_signs(Function& function) {
  for (Instruction* change : visible_sign_changes(function, Type::HalfTyID)) {
    replace(*change, logic_in_place_of(*change));
  }
  for (Instruction* change : visible_sign_changes(function)) {
    if (none_of(change->uses(), is_visibly_chosen)) continue;
    change->replaceUsesWithIf(logic_in_place_of(*change), is_visibly_chosen);
    if (change->use_empty()) change->eraseFromParent();
  }
  for (Instruction* change : visible_sign_changes(function)) {
    auto* source = dyn_cast<BitCastInst>(change->getOperand(0));
    if (!source || !go_together(source, *change)) continue;
    IRBuilder<> builder(change);
    Value* bits = as_logic(builder, *change, source->getOperand(0));
    replace(*change, builder.CreateBitCast(bits, change->getType()));
    source->eraseFromParent();
  }
  const std::vector<Instruction*> remaining = visible_sign_changes(function);
  for (Instruction* change : reverse(remaining)) {
    auto* result = dyn_cast<BitCastInst>(change->user_back());
    if (!result || !go_together(change, *result)) continue;
    IRBuilder<> builder(change);
    Value* bits = builder.CreateBitCast(change->getOperand(0), result->getType());
    replace(*result, as_logic(builder, *change, bits));
    change->eraseFromParent();
  }
}

/// `copysign` is logic, until the optimiser learns the sign and makes a magnitude of it.
void hide_copied_signs(Function& function) {
  for (IntrinsicInst* call : collect<IntrinsicInst>(function)) {
    if (call->getIntrinsicID() == Intrinsic::copysign && !isa<Constant>(call->getArgOperand(0)) &&
        !isa<LoadInst>(call->getArgOperand(1)) && shows_its_bits(*call)) {
      hide(call->getArgOperandUse(1));
    }
  }
}

/// What settle_signs left must stay arithmetic. The code generator cannot make logic of inline PTX,
/// nor cancel it with another sign change. The assembler cannot fold a sum into a choice.
void pin_sign_arithmetic(Function& function) {
  const bool flushes =
      function.getDenormalMode(APFloat::IEEEsingle()).Output == DenormalMode::PreserveSign;
  for (Instruction* change : visible_sign_changes(function)) {
    const bool is_chosen = any_of(change->uses(), is_visibly_chosen);
    if (!is_chosen && !may_become_logic(*change)) continue;
    const std::string type = flushes ? ".ftz.f32" : ".f32";
    std::string code = (isa<UnaryOperator>(change) ? "neg" : "abs") + type + " $0, $1;";
    if (is_chosen) code += " add.rn" + type + " $0, $0, 0f80000000;";
    IRBuilder<> builder(change);
    replace(*change, opaque_instruction(builder, code, "=f,f", change->getOperand(0)));
  }
}

/// The code generator ignores the attribute where logic leads from a float back to a float, so it
/// must not see that mask. And it would merge no accesses in a function that has the attribute.
void keep_sign_bits(Function& function) {
  function.removeFnAttr(Attribute::NoImplicitFloat);
  for (const BitCastInst* result : collect<BitCastInst>(function)) {
    Value* bits = result->getOperand(0);
    Value* source = nullptr;
    const auto mask = m_CombineOr(m_SignMask(), m_MaxSignedValue());
    if (!match(bits, m_BitwiseLogic(m_BitCast(m_Value(source)), mask)) ||
        source->getType() != result->getType() || !shows_its_bits(*result)) {
      continue;
    }
    // What arithmetic has made is flushed already, and its NaN is the one that a magnitude gives.
    if (isa<BinaryOperator>(source) && match(bits, m_And(m_Value(), m_Value()))) continue;
    hide(cast<Instruction>(bits)->getOperandUse(1));
  }
}

}  // namespace culvert::passes

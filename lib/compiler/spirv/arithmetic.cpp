// Arithmetic, logic, comparisons and conversions. The validator does not look at the operands of an
// OpSpecConstantOp, so whatever that may hold is checked here.

#include <llvm/IR/MDBuilder.h>

#include "lib/compiler/spirv/translation.hpp"

namespace culvert::compiler::spirv {
namespace {

using namespace llvm;
using enum spv::Op;
using Llvm = llvm::Instruction;

struct Operator {
  spv::Op opcode;
  Llvm::BinaryOps operation;
  bool floating = false;
};

constexpr Operator kOperators[] = {
    {OpIAdd, Llvm::Add},
    {OpISub, Llvm::Sub},
    {OpIMul, Llvm::Mul},
    {OpUDiv, Llvm::UDiv},
    {OpSDiv, Llvm::SDiv},
    {OpUMod, Llvm::URem},
    {OpSRem, Llvm::SRem},
    {OpShiftLeftLogical, Llvm::Shl},
    {OpShiftRightLogical, Llvm::LShr},
    {OpShiftRightArithmetic, Llvm::AShr},
    {OpBitwiseAnd, Llvm::And},
    {OpBitwiseOr, Llvm::Or},
    {OpBitwiseXor, Llvm::Xor},
    {OpLogicalAnd, Llvm::And},
    {OpLogicalOr, Llvm::Or},
    {OpFAdd, Llvm::FAdd, true},
    {OpFSub, Llvm::FSub, true},
    {OpFMul, Llvm::FMul, true},
    {OpFDiv, Llvm::FDiv, true},
};

struct Comparison {
  spv::Op opcode;
  CmpInst::Predicate predicate;
};

constexpr Comparison kComparisons[] = {
    {OpIEqual, CmpInst::ICMP_EQ},
    {OpINotEqual, CmpInst::ICMP_NE},
    {OpLogicalEqual, CmpInst::ICMP_EQ},
    {OpLogicalNotEqual, CmpInst::ICMP_NE},
    {OpPtrEqual, CmpInst::ICMP_EQ},
    {OpPtrNotEqual, CmpInst::ICMP_NE},
    {OpULessThan, CmpInst::ICMP_ULT},
    {OpULessThanEqual, CmpInst::ICMP_ULE},
    {OpUGreaterThan, CmpInst::ICMP_UGT},
    {OpUGreaterThanEqual, CmpInst::ICMP_UGE},
    {OpSLessThan, CmpInst::ICMP_SLT},
    {OpSLessThanEqual, CmpInst::ICMP_SLE},
    {OpSGreaterThan, CmpInst::ICMP_SGT},
    {OpSGreaterThanEqual, CmpInst::ICMP_SGE},
    {OpOrdered, CmpInst::FCMP_ORD},
    {OpUnordered, CmpInst::FCMP_UNO},
    {OpLessOrGreater, CmpInst::FCMP_ONE},
    {OpFOrdEqual, CmpInst::FCMP_OEQ},
    {OpFOrdNotEqual, CmpInst::FCMP_ONE},
    {OpFOrdLessThan, CmpInst::FCMP_OLT},
    {OpFOrdLessThanEqual, CmpInst::FCMP_OLE},
    {OpFOrdGreaterThan, CmpInst::FCMP_OGT},
    {OpFOrdGreaterThanEqual, CmpInst::FCMP_OGE},
    {OpFUnordEqual, CmpInst::FCMP_UEQ},
    {OpFUnordNotEqual, CmpInst::FCMP_UNE},
    {OpFUnordLessThan, CmpInst::FCMP_ULT},
    {OpFUnordLessThanEqual, CmpInst::FCMP_ULE},
    {OpFUnordGreaterThan, CmpInst::FCMP_UGT},
    {OpFUnordGreaterThanEqual, CmpInst::FCMP_UGE},
};

struct Conversion {
  spv::Op opcode;
  bool from_signed;
  bool to_signed;
  bool saturates = false;
};

constexpr Conversion kConversions[] = {
    {OpUConvert, false, false},
    {OpSConvert, true, true},
    {OpFConvert, true, true},
    {OpConvertFToU, true, false},
    {OpConvertFToS, true, true},
    {OpConvertUToF, false, true},
    {OpConvertSToF, true, true},
    {OpSatConvertSToU, true, false, true},
    {OpSatConvertUToS, false, true, true},
};

struct Test {
  spv::Op opcode;
  StringLiteral function;
};

constexpr Test kTests[] = {{OpIsNan, "isnan"},
                           {OpIsInf, "isinf"},
                           {OpIsFinite, "isfinite"},
                           {OpIsNormal, "isnormal"},
                           {OpSignBitSet, "signbit"}};

struct DotProduct {
  spv::Op opcode;
  StringLiteral function;
  bool is_signed;
  bool accumulates;
};

constexpr DotProduct kDotProducts[] = {
    {OpUDot, "dot_4x8packed_uu_uint", false, false},
    {OpSDot, "dot_4x8packed_ss_int", true, false},
    {OpSUDot, "dot_4x8packed_su_int", true, false},
    {OpUDotAccSat, "dot_4x8packed_uu_uint", false, true},
    {OpSDotAccSat, "dot_4x8packed_ss_int", true, true},
    {OpSUDotAccSat, "dot_4x8packed_su_int", true, true},
};

bool is_numeric(const Type* type) {
  return type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy();
}

class Arithmetic : public Emitter {
 public:
  using Emitter::Emitter;

  Value* translate() {
    const spv::Op opcode = instruction_.opcode;
    if (const auto* row = find_row(kOperators, opcode)) return operate(*row);
    if (const auto* row = find_row(kComparisons, opcode)) return compare(row->predicate);
    if (const auto* row = find_row(kConversions, opcode)) return convert(*row);
    if (const auto* row = find_row(kTests, opcode)) return test(row->function);
    if (const auto* row = find_row(kDotProducts, opcode)) return integer_dot(*row);
    switch (opcode) {
      case OpSNegate: return builder_.CreateNeg(integer(0), "", has(spv::Decoration::NoSignedWrap));
      case OpFNegate: return builder_.CreateFNeg(floating(0));
      case OpNot:
      case OpLogicalNot: return builder_.CreateNot(integer(0));
      case OpAny: return builder_.CreateOr(lanes_of(builder_, operand(0)));
      case OpAll: return builder_.CreateAnd(lanes_of(builder_, operand(0)));
      case OpSMod: return integer_modulo();
      case OpFRem: return floating_remainder();
      case OpFMod: return floating_modulo();
      case OpVectorTimesScalar:
        return builder_.CreateFMul(operand(0),
                                   builder_.CreateVectorSplat(lane_count(type()), operand(1)));
      case OpDot: return floating_dot();
      case OpIAddCarry:
      case OpISubBorrow:
      case OpUMulExtended:
      case OpSMulExtended: return double_width();
      case OpExpectKHR:
        if (type()->isVectorTy()) return integer(0);
        return builder_.CreateBinaryIntrinsic(Intrinsic::expect, integer(0), integer(1));
      case OpBitCount:
        return builder_.CreateZExtOrTrunc(
            builder_.CreateUnaryIntrinsic(Intrinsic::ctpop, operand(0)), type());
      case OpBitReverse: return unit_.call(type(), "bit_reverse", {operand(0)});
      case OpBitFieldInsert:
        return unit_.call(type(), "bitfield_insert", {operand(0), operand(1), word(2), word(3)});
      case OpBitFieldSExtract:
        return unit_.call(type(), "bitfield_extract_signed", {operand(0), word(1), word(2)});
      case OpBitFieldUExtract:
        return unit_.call(type(), "bitfield_extract_unsigned", {operand(0), word(1), word(2)});
      default: return nullptr;
    }
  }

 private:
  void check(bool condition) const {
    instruction_.expect(condition, "an operand has a wrong type");
  }

  /// An operand that must have the type of the result.
  Value* integer(std::size_t index) {
    check(type()->isIntOrIntVectorTy() && operand(index)->getType() == type());
    return operand(index);
  }
  Value* floating(std::size_t index) {
    check(type()->isFPOrFPVectorTy() && operand(index)->getType() == type());
    return operand(index);
  }

  const Instruction* has(spv::Decoration kind) const {
    return unit_.source.decoration(instruction_.result, kind);
  }

  Value* operate(const Operator& row) {
    if (row.floating) {
      // As Clang marks it: the spec's bound for a division of floats.
      const bool approximate = row.operation == Llvm::FDiv &&
                               type()->getScalarType()->isFloatTy() &&
                               !unit_.options.correctly_rounded;
      MDNode* bound = approximate ? MDBuilder(builder_.getContext()).createFPMath(2.5F) : nullptr;
      return builder_.CreateBinOp(row.operation, floating(0), floating(1), "", bound);
    }
    Value* right = Llvm::isShift(row.operation) ? shift_count() : integer(1);
    Value* result = builder_.CreateBinOp(row.operation, integer(0), right);
    if (isa<Llvm>(result) && isa<OverflowingBinaryOperator>(result)) {
      cast<Llvm>(result)->setHasNoSignedWrap(has(spv::Decoration::NoSignedWrap));
      cast<Llvm>(result)->setHasNoUnsignedWrap(has(spv::Decoration::NoUnsignedWrap));
    }
    return result;
  }

  Value* shift_count() {
    const Type* count = operand(1)->getType();
    check(count->isIntOrIntVectorTy() && lane_count(count) == lane_count(type()));
    return builder_.CreateZExtOrTrunc(operand(1), integer(0)->getType());
  }

  Value* compare(CmpInst::Predicate predicate) {
    const Type* left = operand(0)->getType();
    check(operand(1)->getType() == left &&
          (CmpInst::isFPPredicate(predicate) ? left->isFPOrFPVectorTy()
                                             : left->isIntOrIntVectorTy() || left->isPointerTy()));
    return builder_.CreateCmp(predicate, operand(0), operand(1));
  }

  Value* convert(const Conversion& row) {
    Value* from = operand(0);
    check(is_numeric(from->getType()) && is_numeric(type()) &&
          lane_count(from->getType()) == lane_count(type()));
    const Instruction* rounding = has(spv::Decoration::FPRoundingMode);
    const bool saturates = row.saturates || (type()->isIntOrIntVectorTy() &&
                                             has(spv::Decoration::SaturatedConversion));
    if (!rounding && !saturates) {
      return builder_.CreateCast(
          CastInst::getCastOpcode(from, row.from_signed, type(), row.to_signed), from, type());
    }
    const StringRef suffix = rounding ? rounding_suffix(rounding->as<spv::FPRoundingMode>(2)) : "";
    return unit_.call(
        type(), "convert_" + type_name(type(), row.to_signed) + (saturates ? "_sat" : "") + suffix,
        {with_sign(from, row.from_signed)});
  }

  /// OpenCL C's answer is an int, or a vector of integers as wide as the operand's lanes.
  Value* test(StringRef function) {
    auto* vector = dyn_cast<VectorType>(operand(0)->getType());
    Type* answer = builder_.getInt32Ty();
    if (vector) answer = VectorType::getInteger(vector);
    return builder_.CreateIsNotNull(unit_.call(answer, function, {operand(0)}));
  }

  /// The remainder with the sign of the divisor.
  Value* integer_modulo() {
    Value* divisor = integer(1);
    Value* rest = builder_.CreateSRem(integer(0), divisor);
    Value* opposite = builder_.CreateIsNeg(builder_.CreateXor(rest, divisor));
    Value* wrong = builder_.CreateAnd(opposite, builder_.CreateIsNotNull(rest));
    return builder_.CreateSelect(wrong, builder_.CreateAdd(rest, divisor), rest);
  }

  /// The back end's frem is not exact, so it serves only to fold constants.
  Value* floating_remainder() {
    if (isa<Constant>(floating(0)) && isa<Constant>(floating(1))) {
      Value* folded = ConstantFolder().FoldBinOp(Llvm::FRem, floating(0), floating(1));
      if (folded) return folded;
    }
    return unit_.call(type(), "fmod", {floating(0), floating(1)});
  }

  Value* floating_modulo() {
    Value* rest = floating_remainder();
    Value* zero = Constant::getNullValue(type());
    Value* opposite = builder_.CreateXor(builder_.CreateFCmpOLT(rest, zero),
                                         builder_.CreateFCmpOLT(floating(1), zero));
    Value* wrong = builder_.CreateAnd(opposite, builder_.CreateFCmpONE(rest, zero));
    return builder_.CreateSelect(wrong, builder_.CreateFAdd(rest, floating(1)), rest);
  }

  Value* floating_dot() {
    if (lane_count(operand(0)->getType()) <= 4) {
      return unit_.call(type(), "dot", {operand(0), operand(1)});
    }
    Value* sum = ConstantFP::getNegativeZero(type());
    for (Value* product : lanes_of(builder_, builder_.CreateFMul(operand(0), operand(1)))) {
      sum = builder_.CreateFAdd(sum, product);
    }
    return sum;
  }

  /// The products of four pairs of bytes always fit in 32 bits.
  Value* integer_dot(const DotProduct& row) {
    Type* packed = builder_.getInt32Ty();
    SmallVector<Parameter> factors;
    for (Value* factor : {operand(0), operand(1)}) {
      const Type* given = factor->getType();
      check(given == packed || (given->isIntOrIntVectorTy(8) && lane_count(given) == 4));
      factors.push_back(builder_.CreateBitCast(factor, packed));
    }
    check(type()->isIntegerTy());
    Value* sum =
        builder_.CreateIntCast(unit_.call(packed, row.function, factors), type(), row.is_signed);
    if (!row.accumulates) return sum;
    return builder_.CreateBinaryIntrinsic(row.is_signed ? Intrinsic::sadd_sat : Intrinsic::uadd_sat,
                                          sum, integer(2));
  }

  /// The operations that give a low half, and a high half or a carry.
  Value* double_width() {
    Value* left = operand(0);
    Value* right = operand(1);
    Value* low = nullptr;
    Value* high = nullptr;
    if (instruction_.opcode == OpIAddCarry) {
      low = builder_.CreateAdd(left, right);
      high = builder_.CreateZExt(builder_.CreateICmpULT(low, left), left->getType());
    } else if (instruction_.opcode == OpISubBorrow) {
      low = builder_.CreateSub(left, right);
      high = builder_.CreateZExt(builder_.CreateICmpULT(left, right), left->getType());
    } else {
      const bool is_signed = instruction_.opcode == OpSMulExtended;
      low = builder_.CreateMul(left, right);
      high = unit_.call(left->getType(), "mul_hi",
                        {with_sign(left, is_signed), with_sign(right, is_signed)});
    }
    return builder_.CreateInsertValue(builder_.CreateInsertValue(PoisonValue::get(type()), low, 0),
                                      high, 1);
  }
};

}  // namespace

Value* translate_arithmetic(Translation& unit, const Instruction& instruction) {
  if (instruction.opcode == OpAssumeTrueKHR) {
    return unit.builder.CreateAssumption(unit.value(instruction[0]));
  }
  return instruction.type == 0 ? nullptr : Arithmetic(unit, instruction).translate();
}

}  // namespace culvert::compiler::spirv

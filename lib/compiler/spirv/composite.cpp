// Making, taking apart and choosing among vectors, arrays and structs. The validator does not look
// at the operands of an OpSpecConstantOp, so whatever that may hold is checked here.

#include "lib/compiler/spirv/translation.hpp"

namespace culvert::compiler::spirv {
namespace {

using namespace llvm;
using enum spv::Op;

std::uint64_t part_count(const Type* type) {
  if (type->isArrayTy()) return type->getArrayNumElements();
  if (type->isStructTy()) return type->getStructNumElements();
  return type->isVectorTy() ? lane_count(type) : 0;
}

Type* part_type(Type* type, std::uint32_t index) {
  return type->getContainedType(type->isStructTy() ? index : 0);
}

class Composite : public Emitter {
 public:
  using Emitter::Emitter;

  Value* translate() {
    switch (instruction_.opcode) {
      case OpConstantComposite:
      case OpSpecConstantComposite:
      case OpCompositeConstruct: return construct();
      case OpCompositeExtract: return extract(operand(0), instruction_.from(1));
      case OpCompositeInsert: return insert(operand(1), operand(0), instruction_.from(2));
      case OpVectorExtractDynamic: return builder_.CreateExtractElement(operand(0), operand(1));
      case OpVectorInsertDynamic:
        return builder_.CreateInsertElement(operand(0), operand(1), operand(2));
      case OpVectorShuffle: return shuffle();
      case OpCopyObject: return operand(0);
      case OpCopyLogical: return copy_as(type(), operand(0));
      case OpSelect:
        check(!SelectInst::areInvalidOperands(operand(0), operand(1), operand(2)));
        return builder_.CreateSelect(operand(0), operand(1), operand(2));
      default: return nullptr;
    }
  }

 private:
  void check(bool condition) const {
    instruction_.expect(condition, "an index or the type of an operand is wrong");
  }

  Value* extract(Value* whole, Words path) {
    for (const std::uint32_t index : path) {
      check(index < part_count(whole->getType()));
      whole = whole->getType()->isVectorTy() ? builder_.CreateExtractElement(whole, index)
                                             : builder_.CreateExtractValue(whole, index);
    }
    return whole;
  }

  Value* insert(Value* whole, Value* part, Words path) {
    if (path.empty()) {
      check(part->getType() == whole->getType());
      return part;
    }
    part = insert(extract(whole, path.first(1)), part, path.subspan(1));
    return whole->getType()->isVectorTy() ? builder_.CreateInsertElement(whole, part, path[0])
                                          : builder_.CreateInsertValue(whole, part, path[0]);
  }

  Value* assemble(Type* whole, ArrayRef<Value*> parts) {
    check(!parts.empty() || whole->isAggregateType());
    check(parts.size() == part_count(whole));
    for (const auto [index, part] : enumerate(parts)) {
      check(part->getType() == part_type(whole, index));
    }
    if (whole->isVectorTy()) return from_lanes(builder_, whole, parts);
    if (all_of(parts, IsaPred<Constant>)) {
      // Folding one insertion after another would take time quadratic in the size of a table.
      const auto constants = to_vector(map_range(parts, CastTo<Constant>));
      return whole->isArrayTy() ? ConstantArray::get(cast<ArrayType>(whole), constants)
                                : ConstantStruct::get(cast<StructType>(whole), constants);
    }
    Value* result = PoisonValue::get(whole);
    for (const auto [index, part] : enumerate(parts)) {
      result = builder_.CreateInsertValue(result, part, index);
    }
    return result;
  }

  /// A vector may be made of smaller vectors.
  Value* construct() {
    SmallVector<Value*> parts;
    for (const Id id : instruction_.operands) {
      if (type()->isVectorTy()) {
        append_range(parts, lanes_of(builder_, unit_.value(id)));
      } else {
        parts.push_back(unit_.value(id));
      }
    }
    return assemble(type(), parts);
  }

  /// Lane by lane, since the two vectors may differ in width.
  Value* shuffle() {
    constexpr std::uint32_t kUndefinedLane = UINT32_MAX;
    SmallVector<Value*> choices = lanes_of(builder_, operand(0));
    append_range(choices, lanes_of(builder_, operand(1)));
    SmallVector<Value*> lanes;
    for (const std::uint32_t index : instruction_.from(2)) {
      check(index == kUndefinedLane || index < choices.size());
      lanes.push_back(index == kUndefinedLane ? UndefValue::get(choices[0]->getType())
                                              : choices[index]);
    }
    return assemble(type(), lanes);
  }

  /// Two types that match logically differ only where one is packed.
  Value* copy_as(Type* wanted, Value* value) {
    if (value->getType() == wanted) return value;
    SmallVector<Value*> parts;
    for (std::uint32_t index = 0; index < part_count(wanted); ++index) {
      parts.push_back(copy_as(part_type(wanted, index), extract(value, {&index, 1})));
    }
    return assemble(wanted, parts);
  }
};

}  // namespace

Value* translate_composite(Translation& unit, const Instruction& instruction) {
  return Composite(unit, instruction).translate();
}

}  // namespace culvert::compiler::spirv

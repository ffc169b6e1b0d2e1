// Functions and their control flow.

#include <llvm/IR/CFG.h>

#include "lib/compiler/spirv/translation.hpp"

namespace culvert::compiler::spirv {
namespace {

using namespace llvm;
using enum spv::Op;
using Code = std::span<const Instruction>;

/// The promises that a parameter is not written or kept are left out. The optimiser finds those
/// that are true, and producers make them of any pointer to const.
AttributeSet attributes_of(Translation& unit, Id id, Type* type) {
  using enum spv::FunctionParameterAttribute;
  const auto has = [&](auto attribute) { return unit.source.has_attribute(id, attribute); };
  AttrBuilder attributes(unit.module.getContext());
  if (type->isIntegerTy() && has(Zext)) attributes.addAttribute(Attribute::ZExt);
  if (type->isIntegerTy() && has(Sext)) attributes.addAttribute(Attribute::SExt);
  if (type->isPointerTy()) {
    Type* pointee = unit.pointee(id);
    if (has(ByVal)) attributes.addByValAttr(pointee);
    if (has(NoAlias) || unit.source.decoration(id, spv::Decoration::Restrict)) {
      attributes.addAttribute(Attribute::NoAlias);
    }
    attributes.addAlignmentAttr(unit.stated_alignment(id));
  }
  return AttributeSet::get(unit.module.getContext(), attributes);
}

/// The function is left unnamed and internal: linkage comes last. DontInline is not heeded, since
/// a producer that does not optimise says it of every function.
void declare(Translation& unit, Code code) {
  const Instruction& head = code.front();
  auto* type = cast<FunctionType>(unit.type(head[1]));
  Function* function = Function::Create(type, GlobalValue::InternalLinkage, "", unit.module);
  SmallVector<AttributeSet> parameters;
  for (const Instruction& parameter : code.subspan(1)) {
    if (parameter.opcode != OpFunctionParameter) break;
    parameters.push_back(attributes_of(unit, parameter.result, unit.type(parameter.type)));
  }
  head.expect(parameters.size() == type->getNumParams(), "it lacks parameters that its type has");
  function->setAttributes(AttributeList::get(unit.module.getContext(), {}, {}, parameters));
  function->setCallingConv(CallingConv::SPIR_FUNC);
  function->setConvergent();
  function->setDoesNotThrow();
  unit.define_function(head.result, function);
}

/// The request of an OpLoopMerge as LLVM's metadata, or null if it has none about unrolling.
MDNode* loop_metadata(IRBuilder<>& builder, const Instruction& merge) {
  using enum spv::LoopControlMask;
  LLVMContext& context = builder.getContext();
  const std::uint32_t control = merge[2];
  SmallVector<Metadata*> request;
  if (has_flag(control, DontUnroll)) {
    request = {MDString::get(context, "llvm.loop.unroll.disable")};
  } else if (has_flag(control, PartialCount)) {
    // Its count is the last operand, as it is the last of the controls that have one.
    request = {MDString::get(context, "llvm.loop.unroll.count"),
               ConstantAsMetadata::get(builder.getInt32(merge.operands.back()))};
  } else if (has_flag(control, Unroll)) {
    request = {MDString::get(context, "llvm.loop.unroll.enable")};
  } else {
    return nullptr;
  }
  MDNode* loop = MDNode::getDistinct(context, {nullptr, MDNode::get(context, request)});
  loop->replaceOperandWith(0, loop);
  return loop;
}

class Body {
 public:
  Body(Translation& unit, Code code)
      : unit_(unit),
        builder_(unit.builder),
        code_(code),
        function_(*unit.function(code.front().result)) {}

  void translate_all() {
    const Code parameters = code_.subspan(1, function_.arg_size());
    const Code blocks = code_.subspan(1 + function_.arg_size());
    if (blocks.empty()) return;
    BasicBlock* prologue = unit_.begin_function(function_);
    for (auto [parameter, argument] : zip_equal(parameters, function_.args())) {
      unit_.define_local(parameter.result, &argument);
    }
    for (const Instruction& instruction : blocks) {
      if (instruction.opcode != OpLabel) continue;
      blocks_[instruction.result] = BasicBlock::Create(function_.getContext(), "", &function_);
    }
    for (const Instruction& instruction : blocks) translate_one(instruction);
    for (const auto& [instruction, phi] : phis_) complete(*instruction, *phi);
    IRBuilder<>(prologue).CreateBr(block(blocks.front().result));
  }

 private:
  BasicBlock* block(Id label) const {
    const auto found = blocks_.find(label);
    if (found == blocks_.end()) unit_.source.definition(label).refuse("it is used as a label");
    return found->second;
  }

  void translate_one(const Instruction& instruction) {
    switch (instruction.opcode) {
      case OpLabel: label_ = instruction.result; return builder_.SetInsertPoint(block(label_));
      case OpLoopMerge: loops_[block(label_)] = loop_metadata(builder_, instruction); return;
      case OpSelectionMerge:
      case OpLifetimeStart:
      case OpLifetimeStop: return;
      case OpBranch: return finish(builder_.CreateBr(block(instruction[0])));
      case OpBranchConditional:
        return finish(builder_.CreateCondBr(unit_.value(instruction[0]), block(instruction[1]),
                                            block(instruction[2])));
      case OpSwitch: return finish(choice(instruction));
      case OpReturn: return finish(builder_.CreateRetVoid());
      case OpReturnValue: return finish(builder_.CreateRet(unit_.value(instruction[0])));
      case OpUnreachable: return finish(builder_.CreateUnreachable());
      case OpPhi:
        phis_.emplace_back(&instruction, builder_.CreatePHI(unit_.type(instruction.type), 2));
        return define(instruction, phis_.back().second);
      case OpFunctionCall: return define(instruction, call(instruction));
      default: return define(instruction, translate(unit_, instruction));
    }
  }

  void define(const Instruction& instruction, Value* value) {
    if (!value->getType()->isVoidTy()) unit_.define_local(instruction.result, value);
  }

  Value* call(const Instruction& instruction) {
    Function* callee = unit_.function(instruction[0]);
    SmallVector<Value*> arguments;
    for (const Id argument : instruction.from(1)) arguments.push_back(unit_.value(argument));
    CallInst* made = builder_.CreateCall(callee, arguments);
    made->setCallingConv(callee->getCallingConv());
    made->setAttributes(callee->getAttributes());
    return made;
  }

  SwitchInst* choice(const Instruction& instruction) {
    Value* selector = unit_.value(instruction[0]);
    const unsigned bits = selector->getType()->getIntegerBitWidth();
    const std::size_t words = bits > 32 ? 2 : 1;
    SwitchInst* made = builder_.CreateSwitch(selector, block(instruction[1]));
    for (std::size_t at = 2; at < instruction.operands.size(); at += words + 1) {
      made->addCase(builder_.getIntN(bits, instruction.number(at, bits)),
                    block(instruction[at + words]));
    }
    return made;
  }

  /// A loop's header precedes its body, so a branch to one that is already known goes back.
  void finish(llvm::Instruction* terminator) {
    labels_[terminator->getParent()] = label_;
    for (BasicBlock* target : successors(terminator)) {
      if (MDNode* loop = loops_.lookup(target)) terminator->setMetadata(LLVMContext::MD_loop, loop);
    }
  }

  /// SPIR-V lists a value for each preceding block, and LLVM wants one for each edge.
  void complete(const Instruction& instruction, PHINode& phi) {
    std::unordered_map<Id, Value*> values;
    for (std::size_t at = 0; at < instruction.operands.size(); at += 2) {
      values[instruction[at + 1]] = unit_.value(instruction[at]);
    }
    for (BasicBlock* from : predecessors(phi.getParent())) {
      Value* value = values[labels_.lookup(from)];
      instruction.expect(value, "it has no value for one of the preceding blocks");
      phi.addIncoming(value, from);
    }
  }

  Translation& unit_;
  IRBuilder<>& builder_;
  Code code_;
  Function& function_;
  Id label_ = 0;
  std::unordered_map<Id, BasicBlock*> blocks_;
  DenseMap<BasicBlock*, Id> labels_;  ///< By the block in which each ends.
  DenseMap<BasicBlock*, MDNode*> loops_;
  std::vector<std::pair<const Instruction*, PHINode*>> phis_;
};

}  // namespace

void translate_functions(Translation& unit) {
  for (const Code code : unit.source.functions()) declare(unit, code);
  for (const Code code : unit.source.functions()) Body(unit, code).translate_all();
}

}  // namespace culvert::compiler::spirv

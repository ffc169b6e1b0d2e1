// Optimising the same source twice need not give the same code: even the order in which a module
// lists a value's uses has a say. So the code that variants start from is kept, not made again.

#include <llvm/Analysis/CFG.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/GlobalStatus.h>

#include "llvm-passes/common/common.hpp"
#include "llvm-passes/specializing/integer_reads.hpp"
#include "llvm-passes/specializing/lane_turns.hpp"

namespace culvert::passes {
namespace {

using namespace llvm;

/// A larger kernel would take many seconds to compile again, and much room in its program binary.
constexpr std::uint64_t kMostInstructions = 20'000;
constexpr std::uint64_t kMostTableBytes = 128 << 10;

/// Whether the assembler may fuse what the statement computes, which depends on the code around it.
bool leaves_rounding_open(const InlineAsm& assembly) {
  const StringRef code = assembly.getAsmString();
  return any_of(std::array{"mul.f", "add.f", "sub.f", "mul.sat.f", "add.sat.f", "sub.sat.f"},
                [&](StringRef opcode) { return code.contains(opcode); });
}

/// Whether the statement accesses memory that may change, and does not say so. That mostly works in
/// the generic code. But a variant would drop the stores that it reads, or run it once for several
/// work-items.
bool hides_an_access(const CallInst& call, const InlineAsm& assembly) {
  const StringRef code = assembly.getAsmString();
  const bool loads = code.contains("ld.") && !code.contains(".nc.");
  return call.doesNotAccessMemory() && code.contains('[') &&
         (loads || code.contains("st.") || code.contains("atom."));
}

bool rules_out_variants(const CallInst& call) {
  if (const auto* assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
    return leaves_rounding_open(*assembly) || hides_an_access(call, *assembly);
  }
  if (call.getCalledOperand()->getName() != kHiddenPlaceholder) return false;
  const auto kind =
      static_cast<binary::Hidden>(cast<ConstantInt>(call.getArgOperand(0))->getZExtValue());
  return kind == binary::Hidden::printf_buffer || kind == binary::Hidden::family;
}

bool has_suitable_code(Function& entry, const CallOrder& order) {
  std::uint64_t size = 0;
  for (Function* function : reachable_from(entry)) {
    size += function->getInstructionCount();
    if (size > kMostInstructions || order.recursive.contains(function) ||
        any_of(make_pointee_range(collect<CallInst>(*function)), rules_out_variants) ||
        lanes_take_turns(*function)) {
      return false;
    }
  }
  return true;
}

bool is_short(Function& entry) {
  constexpr unsigned kFewInstructions = 256;
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(entry, back_edges);
  return back_edges.empty() && entry.getInstructionCount() <= kFewInstructions &&
         reachable_from(entry).size() == 1;
}

/// Copies an entry, and all that it refers to, into a new module.
class Extraction final : ValueMaterializer {
 public:
  explicit Extraction(const Module& from) : module_("variant", from.getContext()) {
    module_.setDataLayout(from.getDataLayout());
    module_.setTargetTriple(from.getTargetTriple());
    if (NamedMDNode* flags = from.getModuleFlagsMetadata()) {
      for (MDNode* flag : flags->operands()) module_.addModuleFlag(flag);
    }
  }

  /// Returns false if a kernel could tell a copy from its original.
  bool add(Function& entry) {
    MapValue(&entry, copies_, RF_None, nullptr, this);
    while (!waiting_.empty()) {
      GlobalObject* original = waiting_.pop_back_val();
      if (auto* function = dyn_cast<Function>(original)) {
        define(*function);
      } else if (!define(cast<GlobalVariable>(*original))) {
        return false;
      }
    }
    return true;
  }

  std::string bitcode() {
    if (NamedMDNode* units = module_.getNamedMetadata("llvm.dbg.cu")) units->eraseFromParent();
    SmallVector<char, 0> bytes;
    BitcodeWriter writer(bytes);
    writer.writeModule(module_);
    writer.writeStrtab();
    return {bytes.begin(), bytes.end()};
  }

 private:
  Value* materialize(Value* value) override {
    GlobalObject* declared = nullptr;
    if (const auto* function = dyn_cast<Function>(value)) {
      Function* copy = Function::Create(function->getFunctionType(), function->getLinkage(),
                                        function->getName(), module_);
      copy->copyAttributesFrom(function);
      declared = copy;
    } else if (const auto* variable = dyn_cast<GlobalVariable>(value)) {
      auto* copy = new GlobalVariable(module_, variable->getValueType(), variable->isConstant(),
                                      variable->getLinkage(), nullptr, variable->getName(), nullptr,
                                      GlobalValue::NotThreadLocal, variable->getAddressSpace());
      copy->copyAttributesFrom(variable);
      declared = copy;
    }
    if (declared && !cast<GlobalObject>(value)->isDeclaration()) {
      waiting_.push_back(cast<GlobalObject>(value));
    }
    return declared;
  }

  void define(const Function& original) {
    auto* copy = cast<Function>(copies_[&original]);
    for (auto [from, to] : zip(original.args(), copy->args())) copies_[&from] = &to;
    SmallVector<ReturnInst*> returns;
    CloneFunctionInto(copy, &original, copies_, CloneFunctionChangeType::DifferentModule, returns,
                      "", nullptr, nullptr, this);
  }

  /// A variant is a CUDA module of its own, with variables of its own. That suits local memory,
  /// and tables that are only read and whose addresses go nowhere.
  bool define(const GlobalVariable& original) {
    if (original.getAddressSpace() != ptx::kShared) {
      table_bytes_ += module_.getDataLayout().getTypeAllocSize(original.getValueType());
      GlobalStatus status;
      if (table_bytes_ > kMostTableBytes || !original.isConstant() ||
          GlobalStatus::analyzeGlobal(&original, status) || status.IsCompared) {
        return false;
      }
    }
    Constant* contents = MapValue(original.getInitializer(), copies_, RF_None, nullptr, this);
    cast<GlobalVariable>(copies_[&original])->setInitializer(contents);
    return true;
  }

  Module module_;
  ValueToValueMapTy copies_;
  SmallVector<GlobalObject*> waiting_;
  std::uint64_t table_bytes_ = 0;
};

}  // namespace

void keep_for_variants(Module& module, binary::Executable& executable) {
  // Whoever asks for source lines, or for less optimisation, wants to see the code that they built.
  if (executable.assembler.line_info || !module.debug_compile_units().empty() ||
      executable.assembler.optimization_level < binary::AssemblerOptions().optimization_level ||
      !module.getModuleInlineAsm().empty() || !module.alias_empty()) {
    return;
  }
  const CallOrder order = call_order(module);
  for (binary::Kernel& kernel : executable.kernels) {
    Function& entry = *module.getFunction(kernel.symbol);
    Extraction extraction(module);
    if (binary::is_block(kernel) || !has_suitable_code(entry, order) || !extraction.add(entry)) {
      continue;
    }
    kernel.adaptable = {.bitcode = extraction.bitcode(), .is_short = is_short(entry)};
    std::vector<binary::IntegerField>& integers = kernel.adaptable->integers;
    for (const IntegerRead& read : integer_reads(entry, kernel)) {
      if (integers.size() < binary::kMostIntegers && !is_contained(integers, read.field)) {
        integers.push_back(read.field);
      }
    }
  }
}

}  // namespace culvert::passes

#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "simulator/ptx/loader/registers.hpp"
#include "simulator/ptx/loader/symbols.hpp"
#include "simulator/ptx/loader/syntax.hpp"
#include "simulator/ptx/program.hpp"

namespace culvert::simulator::ptx {

/// A handler that computes its first operand from the others, and the cells that it expects.
struct Operation {
  Handler handler = nullptr;
  int sources = 0;
  bool wide_result = false;
  uint32_t wide_sources = 0;  ///< One bit each.
};

/// Keeps each immediate value of a module once, as a row, so that handlers treat it as a register.
class ConstantPool {
 public:
  explicit ConstantPool(Program& program) : rows_(program.constant_pool) {}
  Operand find_or_add(uint64_t value, bool wide);

 private:
  std::vector<Storage>& rows_;
  std::array<std::unordered_map<uint64_t, uint32_t>, 2> known_;  ///< By width.
};

struct Address {
  Space space;
  Operand base;
  int64_t offset;
};

/// An operation that the assembler may fold into a later one: a product into a sum, or a change of
/// sign into a choice.
struct Foldable {
  enum class Kind : uint8_t { kProduct, kNegation, kMagnitude };

  Kind kind;
  Operand left;
  Operand right;
};

/// Turns the instructions of one function into steps. The families in ../instructions take the
/// current instruction's modifiers and operands from it, and emit through it. Every step gets the
/// instruction's guard.
class Decoder {
 public:
  Decoder(Program& program, Function& function, bool is_kernel, Symbols& symbols,
          ConstantPool& constants);

  // For the parser.
  void open_scope();
  void close_scope();
  void define_label(int line, std::string_view name);
  void decode(const Statement& statement);
  void finish(int line);

  Program& program() const { return program_; }
  Function& function() const { return function_; }
  const Statement& statement() const { return *statement_; }
  [[noreturn]] void refuse(std::string_view why) const;
  void require(bool condition, std::string_view why) const {
    if (!condition) refuse(why);
  }

  // Modifiers. One that nothing takes makes the instruction an error.
  bool take(std::string_view modifier);
  /// The position in `choices` of the one that is present.
  std::optional<int> take_any(std::initializer_list<std::string_view> choices);
  int take_one(std::initializer_list<std::string_view> choices);
  /// Takes every modifier that starts with one of `prefixes`.
  void ignore(std::initializer_list<std::string_view> prefixes);
  Type take_type();
  Space take_space();
  std::optional<Rounding> take_rounding();
  int take_vector_length();

  // Operands.
  size_t argument_count() const { return statement_->arguments.size(); }
  const Argument& argument(size_t index);
  /// The elements of a braced list, or the argument itself if `count` is one.
  std::span<const Argument> elements(const Argument& list, size_t count) const;
  const Symbol* find(const Argument& name) const;
  /// The type of the register that `name` names, if it does.
  std::optional<Type> register_type(const Argument& name) const;

  Operand constant(uint64_t value, Type type = kB32);
  Operand source(const Argument& argument, Type type);
  Operand source(size_t index, Type type) { return source(argument(index), type); }
  /// Loads, stores and conversions take the low bits of a register larger than their type.
  Operand source_truncating(const Argument& argument, Type type);
  /// `argument` is in brackets.
  Address address(const Argument& argument, Space space);
  /// The hidden register behind add.cc and addc.
  Operand carry_flag();

  // Steps.
  Operand temporary(bool wide);
  std::vector<Operand> temporaries(size_t count, bool wide);
  /// The results come first among the step's operands.
  Step& emit(Handler handler, std::span<const Operand> results, std::span<const Operand> sources,
             Options options = {}, int64_t immediate = 0);
  Step& emit(Handler handler, std::initializer_list<Operand> results,
             std::initializer_list<Operand> sources, Options options = {}, int64_t immediate = 0) {
    return emit(handler, std::span(results), std::span(sources), options, immediate);
  }
  Step& last_step() { return code_.back(); }

  /// Emits `operation`, and returns the temporary that holds its result.
  Operand compute(const Operation& operation, std::span<const Operand> sources,
                  Options options = {});
  Operand compute(const Operation& operation, std::initializer_list<Operand> sources,
                  Options options = {}) {
    return compute(operation, std::span(sources), options);
  }
  /// `value` of `type`, extended or cut to a whole cell of the given width.
  Operand resize(Operand value, Type type, bool wide);

  /// Stores `value`. If it is a temporary, that is its last use.
  void assign(Operand destination, Operand value);
  void assign(const Argument& destination, Type type, Operand value);
  void assign(Type type, Operand value) { assign(argument(0), type, value); }
  /// Loads and conversions extend their result to fill a register larger than their type.
  void assign_extending(const Argument& destination, Type type, Operand value);
  /// The whole of an instruction whose operands all have `type`.
  void apply(const Operation& operation, Type type, Options options = {});

  /// Emits a branch under the instruction's guard, or else under `condition`. Returns its index.
  size_t branch(Operand condition = {});
  void aim_at_label(size_t branch, std::string_view label);
  void aim_here(size_t branch);

  /// Notes that the instruction's destination now holds the result of this.
  void note_foldable(const Foldable& operation);
  /// What made `value`, if its operands are still in their registers.
  std::optional<Foldable> foldable_in(Operand value) const;

 private:
  struct Reference {
    int line;
    size_t branch;
    std::string_view label;
  };
  struct LabelScope {
    std::unordered_map<std::string_view, size_t> labels;
    std::vector<Reference> references;
  };

  template <typename Parse>
  auto take_parsed(Parse parse);
  Operand add_register(const VirtualRegister& properties);
  Operand register_operand(Symbol& symbol, Type type);
  Operand address_of(const Argument& name, const Symbol& symbol, bool wide);
  Step& append(Step step);

  Program& program_;
  Function& function_;
  const bool is_kernel_;
  Symbols& symbols_;
  ConstantPool& constants_;
  std::vector<Step> code_;
  std::vector<VirtualRegister> registers_;
  std::vector<LabelScope> label_scopes_;
  Operand carry_flag_;
  size_t block_begin_ = 0;  ///< Where the current basic block starts.
  /// By register, with the length of the code then.
  std::unordered_map<uint32_t, std::pair<Foldable, size_t>> foldables_;

  // The current instruction.
  const Statement* statement_ = nullptr;
  std::vector<std::string_view> modifiers_;  ///< Those not taken yet.
  size_t arguments_used_ = 0;
  size_t first_step_ = 0;
  Operand guard_;
};

}  // namespace culvert::simulator::ptx

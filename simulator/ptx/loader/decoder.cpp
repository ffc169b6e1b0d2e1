#include "simulator/ptx/loader/decoder.hpp"

#include <algorithm>
#include <cstring>

#include "simulator/ptx/instructions/families.hpp"
#include "simulator/ptx/instructions/lanewise.hpp"
#include "simulator/ptx/loader/control_flow.hpp"
#include "simulator/ptx/loader/yields.hpp"
#include "simulator/ptx/machine/grid.hpp"

namespace culvert::simulator::ptx {
namespace {

constexpr std::string_view kSink = "_";

void frame_address(Warp& warp, const Step& step, Lanes lanes) {
  warp.broadcast(step.operands[0], kLocalOrigin + warp.frame().base + step.immediate, lanes);
}

// Each kernel lays out only the variables that it can reach.
void shared_address(Warp& warp, const Step& step, Lanes lanes) {
  const Grid& grid = warp.grid();
  warp.broadcast(step.operands[0],
                 grid.program.shared_origin() + grid.kernel.shared_offsets[step.immediate], lanes);
}

}  // namespace

Operand ConstantPool::find_or_add(uint64_t value, bool wide) {
  if (!wide) value &= low_bits(32);
  const auto [entry, is_new] = known_[wide].try_emplace(value, rows_.size());
  if (is_new) {
    Row<uint64_t> cells;
    cells.fill(wide ? value : value << 32 | value);
    rows_.resize(rows_.size() + 1 + wide);
    std::memcpy(&rows_[entry->second], &cells, sizeof(Storage) * (1 + wide));
  }
  return {.index = entry->second, .constant = 1, .wide = wide, .present = 1};
}

Decoder::Decoder(Program& program, Function& function, bool is_kernel, Symbols& symbols,
                 ConstantPool& constants)
    : program_(program),
      function_(function),
      is_kernel_(is_kernel),
      symbols_(symbols),
      constants_(constants) {}

void Decoder::open_scope() {
  symbols_.open_scope();
  label_scopes_.emplace_back();
}

void Decoder::close_scope() {
  symbols_.close_scope();
  const LabelScope scope = std::move(label_scopes_.back());
  label_scopes_.pop_back();
  for (const Reference& reference : scope.references) {
    if (const auto found = scope.labels.find(reference.label); found != scope.labels.end()) {
      code_[reference.branch].immediate = found->second;
    } else if (label_scopes_.empty()) {
      reject(reference.line, "unknown label '{}'", reference.label);
    } else {
      label_scopes_.back().references.push_back(reference);
    }
  }
}

void Decoder::define_label(int line, std::string_view name) {
  if (!label_scopes_.back().labels.try_emplace(name, code_.size()).second) {
    reject(line, "'{}' is defined twice", name);
  }
  block_begin_ = code_.size();
}

void Decoder::decode(const Statement& statement) {
  statement_ = &statement;
  modifiers_ = statement.modifiers;
  arguments_used_ = 0;
  first_step_ = code_.size();
  guard_ = {};
  if (statement.guard) {
    Argument predicate = *statement.guard;
    predicate.negated = false;
    guard_ = source(predicate, kPredicate);
  }
  const Decode decode_instruction = find_instruction(statement);
  if (decode_instruction == nullptr) {
    reject(statement.line, "unknown instruction '{}'", statement.spelling());
  }
  decode_instruction(*this);
  if (!modifiers_.empty()) refuse(fmt::format("'.{}' is not supported", modifiers_.front()));
  require(arguments_used_ == argument_count(), "too many operands");
}

void Decoder::finish(int line) {
  const Statement last{.line = line, .opcode = "ret"};
  decode(last);
  function_.code = order_for_convergence(code_);
  add_yields(function_.code);
  allocate_registers(function_, registers_);
}

void Decoder::refuse(std::string_view why) const {
  reject(statement_->line, "instruction '{}': {}", statement_->spelling(), why);
}

template <typename Parse>
auto Decoder::take_parsed(Parse parse) {
  for (auto modifier = modifiers_.begin(); modifier != modifiers_.end(); ++modifier) {
    if (const auto parsed = parse(*modifier)) {
      modifiers_.erase(modifier);
      return parsed;
    }
  }
  return decltype(parse("")){};
}

bool Decoder::take(std::string_view modifier) {
  return take_any({modifier}).has_value();
}

std::optional<int> Decoder::take_any(std::initializer_list<std::string_view> choices) {
  return take_parsed([&](std::string_view modifier) -> std::optional<int> {
    const auto* found = std::ranges::find(choices, modifier);
    if (found == choices.end()) return std::nullopt;
    return found - choices.begin();
  });
}

int Decoder::take_one(std::initializer_list<std::string_view> choices) {
  const std::optional<int> choice = take_any(choices);
  if (!choice) refuse(fmt::format("needs one of .{}", fmt::join(choices, ", .")));
  return *choice;
}

void Decoder::ignore(std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    std::erase_if(modifiers_, [&](std::string_view each) { return each.starts_with(prefix); });
  }
}

Type Decoder::take_type() {
  const std::optional<Type> type = take_parsed(parse_type);
  require(type.has_value(), "its type is missing or not supported");
  return *type;
}

Space Decoder::take_space() {
  return take_parsed(parse_space).value_or(Space::kGeneric);
}

std::optional<Rounding> Decoder::take_rounding() {
  const std::optional<int> choice = take_any({"rn", "rz", "rm", "rp"});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

int Decoder::take_vector_length() {
  return 1 << (take_any({"v2", "v4", "v8"}).value_or(-1) + 1);
}

const Argument& Decoder::argument(size_t index) {
  require(index < argument_count(), "too few operands");
  arguments_used_ = std::max(arguments_used_, index + 1);
  return statement_->arguments[index];
}

std::span<const Argument> Decoder::elements(const Argument& list, size_t count) const {
  const std::span<const Argument> found =
      list.form == Argument::Form::kList ? std::span(list.elements) : std::span(&list, 1);
  if (found.size() != count) refuse(fmt::format("expected a vector of {}", count));
  return found;
}

const Symbol* Decoder::find(const Argument& name) const {
  return name.form == Argument::Form::kName ? symbols_.find(name.name) : nullptr;
}

std::optional<Type> Decoder::register_type(const Argument& name) const {
  const Symbol* symbol = find(name);
  if (symbol == nullptr || symbol->kind != Symbol::Kind::kRegister) return std::nullopt;
  return symbol->type;
}

Operand Decoder::constant(uint64_t value, Type type) {
  return constants_.find_or_add(value, type.wide());
}

Operand Decoder::add_register(const VirtualRegister& properties) {
  registers_.push_back(properties);
  return {
      .index = static_cast<uint32_t>(registers_.size() - 1), .wide = properties.wide, .present = 1};
}

Operand Decoder::temporary(bool wide) {
  return add_register({.wide = wide, .temporary = true});
}

std::vector<Operand> Decoder::temporaries(size_t count, bool wide) {
  std::vector<Operand> operands(count);
  for (Operand& operand : operands) operand = temporary(wide);
  return operands;
}

Operand Decoder::carry_flag() {
  if (!carry_flag_.present) carry_flag_ = add_register({.predicate = true});
  return carry_flag_;
}

Operand Decoder::register_operand(Symbol& symbol, Type type) {
  require(symbol.type.bits() == type.bits() && symbol.type.is_predicate() == type.is_predicate(),
          "a register does not match the type");
  if (symbol.value == Symbol::kUnnumbered) {
    symbol.value = add_register({.wide = type.wide(), .predicate = type.is_predicate()}).index;
  }
  return {.index = static_cast<uint32_t>(symbol.value), .wide = type.wide(), .present = 1};
}

Operand Decoder::address_of(const Argument& name, const Symbol& symbol, bool wide) {
  if (symbol.undefined) refuse(fmt::format("unresolved extern variable '{}'", name.name));
  if (symbol.kind == Symbol::Kind::kFunction) {
    program_.functions[symbol.value].address_taken = true;
    return constants_.find_or_add(kCodeWindow + symbol.value, wide);
  }
  if (symbol.space != Space::kShared && symbol.space != Space::kLocal) {
    return constants_.find_or_add(symbol.value, wide);
  }
  const bool shared = symbol.space == Space::kShared;
  if (shared) function_.shared_variables.push_back(symbol.value);
  const Operand address = temporary(wide);
  emit(shared ? shared_address : frame_address, {address}, {}, {}, symbol.value);
  return address;
}

Operand Decoder::source(const Argument& argument, Type type) {
  Operand value;
  if (argument.form == Argument::Form::kLiteral) {
    value = constant(argument.literal.as(type), type);
  } else {
    require(argument.form == Argument::Form::kName, "expected a register or a constant");
    if (Symbol* symbol = symbols_.find(argument.name)) {
      require(argument.component.empty(), "a register has no components");
      value = symbol->kind == Symbol::Kind::kRegister ? register_operand(*symbol, type)
                                                      : address_of(argument, *symbol, type.wide());
    } else {
      value = read_special_register(*this, argument, type);
    }
    if (argument.literal.bits != 0) {
      value = add(*this, value, constant(argument.literal.bits, type));
    }
  }
  return argument.negated ? invert(*this, value) : value;
}

Operand Decoder::source_truncating(const Argument& argument, Type type) {
  const std::optional<Type> actual = register_type(argument);
  if (!actual || actual->bits() <= type.bits()) return source(argument, type);
  const Operand value = source(argument, *actual);
  return actual->wide() ? resize(value, *actual, false) : value;
}

Address Decoder::address(const Argument& argument, Space space) {
  require(argument.form == Argument::Form::kAddress && argument.elements.size() == 1,
          "expected an address");
  Argument base = argument.elements.front();
  const int64_t offset = std::exchange(base.literal.bits, 0);
  const Symbol* symbol = find(base);
  // Only a kernel's own parameters lie outside the frame.
  if (space == Space::kParameter &&
      (!is_kernel_ || (symbol != nullptr && symbol->space == Space::kLocal))) {
    space = Space::kLocal;
  }
  if (symbol != nullptr && symbol->kind == Symbol::Kind::kVariable) {
    require(space == Space::kGeneric || space == symbol->space,
            "the variable is in another state space");
    space = symbol->space;
  }
  return {space, source(base, register_type(base).value_or(kB64)), offset};
}

Step& Decoder::append(Step step) {
  step.line = statement_->line;
  step.guard = guard_;
  step.guard_negated = statement_->guard && statement_->guard->negated;
  return code_.emplace_back(step);
}

Step& Decoder::emit(Handler handler, std::span<const Operand> results,
                    std::span<const Operand> sources, Options options, int64_t immediate) {
  Step& step = append({.handler = handler, .options = options, .immediate = immediate});
  size_t count = 0;
  for (Operand result : results) {
    result.written = 1;
    step.operands.at(count++) = result;
    registers_[result.index].written_at = code_.size();
  }
  for (const Operand operand : sources) step.operands.at(count++) = operand;
  return step;
}

Operand Decoder::compute(const Operation& operation, std::span<const Operand> sources,
                         Options options) {
  uint32_t wide_sources = 0;
  for (size_t index = 0; index < sources.size(); ++index) {
    wide_sources |= sources[index].wide << index;
  }
  require(operation.handler != nullptr && operation.sources == std::ssize(sources) &&
              operation.wide_sources == wide_sources,
          "its type is not supported");
  const Operand result = temporary(operation.wide_result);
  emit(operation.handler, {&result, 1}, sources, options);
  return result;
}

Operand Decoder::resize(Operand value, Type type, bool wide) {
  if (type.wide()) {
    return wide ? value : compute(lanewise([](uint64_t a) -> uint32_t { return a; }), {value});
  }
  const auto extend_from = [&]<typename T>(T) {
    // NOLINTBEGIN(bugprone-signed-char-misuse): extending the sign is the purpose.
    return wide ? lanewise([](T a) -> uint64_t { return a; })
                : lanewise([](T a) -> uint32_t { return a; });
    // NOLINTEND(bugprone-signed-char-misuse)
  };
  const auto extend_either = [&]<typename T>(T) {
    return compute(type.is_signed() ? extend_from(T{}) : extend_from(std::make_unsigned_t<T>{}),
                   {value});
  };
  if (type.bits() == 8) return extend_either(int8_t{});
  if (type.bits() == 16) return extend_either(int16_t{});
  return wide ? extend_either(int32_t{}) : value;
}

void Decoder::assign(Operand destination, Operand value) {
  require(destination.wide == value.wide, "its type is not supported");
  // A temporary that the last step wrote can be the destination itself.
  if (value.is_register() && registers_[value.index].temporary && code_.size() > first_step_) {
    for (Operand& operand : code_.back().operands) {
      if (operand.written && operand.index == value.index) {
        operand.index = destination.index;
        registers_[destination.index].written_at = code_.size();
        return;
      }
    }
  }
  const Operation copy =
      for_cell(value.wide, []<typename T>(T) { return lanewise([](T a) { return a; }); });
  emit(copy.handler, {destination}, {value});
}

void Decoder::assign(const Argument& destination, Type type, Operand value) {
  if (destination.name == kSink) return;
  if (!register_type(destination)) refuse(fmt::format("'{}' is not a register", destination.name));
  assign(register_operand(*symbols_.find(destination.name), type), value);
}

void Decoder::assign_extending(const Argument& destination, Type type, Operand value) {
  const std::optional<Type> actual = register_type(destination);
  if (!actual || actual->bits() <= type.bits()) return assign(destination, type, value);
  assign(destination, *actual, resize(value, type, actual->wide()));
}

void Decoder::apply(const Operation& operation, Type type, Options options) {
  std::array<Operand, 4> sources;
  for (int index = 0; index < operation.sources; ++index) {
    sources.at(index) = source(index + 1, type);
  }
  assign(type, compute(operation, std::span(sources).first(operation.sources), options));
}

size_t Decoder::branch(Operand condition) {
  Step& step = append(branch_step(0));
  if (condition.present) {
    require(!guard_.present, "a guard is not supported");
    step.guard = condition;
  }
  block_begin_ = code_.size();
  return code_.size() - 1;
}

void Decoder::aim_at_label(size_t branch, std::string_view label) {
  label_scopes_.back().references.push_back({statement_->line, branch, label});
}

void Decoder::aim_here(size_t branch) {
  code_[branch].immediate = code_.size();
}

void Decoder::note_foldable(const Foldable& operation) {
  if (!guard_.present) foldables_[code_.back().operands[0].index] = {operation, code_.size()};
}

std::optional<Foldable> Decoder::foldable_in(Operand value) const {
  const auto found = value.is_register() ? foldables_.find(value.index) : foldables_.end();
  if (found == foldables_.end()) return std::nullopt;
  const auto& [operation, position] = found->second;
  if (position <= block_begin_) return std::nullopt;
  for (const Operand source : {operation.left, operation.right}) {
    if (source.is_register() && registers_[source.index].written_at >= position) return {};
  }
  return registers_[value.index].written_at == position ? std::optional(operation) : std::nullopt;
}

}  // namespace culvert::simulator::ptx

#include "simulator/ptx/loader/parser.hpp"

#include <charconv>

#include "simulator/ptx/loader/declarations.hpp"
#include "simulator/ptx/loader/decoder.hpp"
#include "simulator/ptx/loader/linker.hpp"

namespace culvert::simulator::ptx {
namespace {

uint32_t parameter_limit(const Header& header) {
  return header.version >= 81 ? 32764 : 4352;
}

Header parse_header(Lexer& lexer) {
  Header header;
  if (!lexer.accept_directive("version")) lexer.unexpected(".version");
  const std::string_view version = lexer.peek().text;
  if (version.size() != 3 || version[1] != '.') lexer.unexpected("a version");
  header.version = (version[0] - '0') * 10 + (version[2] - '0');
  lexer.next();

  if (!lexer.accept_directive("target")) lexer.unexpected(".target");
  const int line = lexer.line();
  do {
    const std::string_view word = lexer.expect(TokenKind::kName, "a target");
    if (word.starts_with("sm_") && word.size() > 3) {
      std::from_chars(&word[3], std::to_address(word.end()), header.target);
      header.exact_only = word.ends_with('a');
    } else if (word != "debug" && word != "texmode_unified" && word != "texmode_independent") {
      reject(line, "unknown target '{}'", word);
    }
  } while (lexer.accept(","));
  if (header.target == 0) reject(line, "the target names no architecture");
  if (!lexer.accept_directive("address_size") || parse_integer(lexer) != 64) {
    reject(line, "only .address_size 64 is supported");
  }
  return header;
}

class Parser {
 public:
  Parser(std::string_view text, Program& program)
      : lexer_(text), program_(program), statics_(program, symbols_), constants_(program) {}

  void parse() {
    program_.header = parse_header(lexer_);
    while (!lexer_.at(TokenKind::kEnd)) parse_top_level();
    statics_.initialise();
    for (size_t index = 0; index < program_.kernels.size(); ++index) {
      link_kernel(program_.kernels[index], limits_[index].registers, limits_[index].line);
    }
  }

 private:
  struct Limits {
    int line = 0;
    uint32_t registers = kMostRegisters;
  };

  void parse_top_level() {
    if (skip_annotation()) return;
    const bool external = lexer_.accept_directive("extern");
    for (const std::string_view linkage : {"visible", "weak", "common"}) {
      lexer_.accept_directive(linkage);
    }
    if (lexer_.accept_directive("entry")) return parse_kernel();
    if (lexer_.accept_directive("func")) return parse_function();
    const std::optional<Space> space = peek_space();
    if (!space || space == Space::kLocal || space == Space::kParameter) {
      lexer_.unexpected("a function or a variable");
    }
    parse_variables(*space, external);
  }

  std::optional<Space> peek_space() const {
    return lexer_.at(TokenKind::kDirective) ? parse_space(lexer_.peek().text) : std::nullopt;
  }

  void skip_past(std::string_view punctuation) {
    while (!lexer_.at(punctuation) && !lexer_.at(TokenKind::kEnd)) lexer_.next();
    lexer_.expect(punctuation);
  }

  /// Skips debugging information and hints.
  bool skip_annotation() {
    const int line = lexer_.line();
    if (lexer_.accept_directive("loc") || lexer_.accept_directive("file")) {
      lexer_.skip_line(line);
    } else if (lexer_.accept_directive("pragma")) {
      parse_pragma();
    } else if (lexer_.accept_directive("section")) {
      skip_past("}");
    } else {
      return false;
    }
    return true;
  }

  /// Of the hints, only the one that lets a load pass the end of its object changes anything.
  void parse_pragma() {
    constexpr std::string_view kMask = "\"used_bytes_mask ";
    if (const std::string_view text = lexer_.peek().text; text.starts_with(kMask)) {
      Lexer number(text.substr(kMask.size(), text.size() - kMask.size() - 1));
      statement_.used_bytes = parse_integer(number);
    }
    skip_past(";");
  }

  void parse_variables(Space space, bool external) {
    lexer_.next();
    Declaration declaration = parse_attributes(lexer_);
    do {
      parse_declarator(lexer_, declaration);
      if (space == Space::kLocal || space == Space::kParameter) {
        declare_in_frame(declaration);
        if (space == Space::kLocal) function_->local_bytes += declaration.size;
      } else {
        statics_.define(lexer_, space, declaration, external);
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  Slot declare_in_frame(const Declaration& declaration) {
    const uint64_t offset = align_up(frame_top_, declaration.alignment);
    frame_top_ = offset + declaration.size;
    if (frame_top_ > kMostLocalBytes) {
      reject(declaration.line, "'{}' uses too much local data ({} bytes, {} at most)",
             function_->name, frame_top_, kMostLocalBytes);
    }
    function_->frame_bytes = std::max<uint32_t>(function_->frame_bytes, frame_top_);
    function_->frame_alignment = std::max(function_->frame_alignment, declaration.alignment);
    return declare_at(declaration, Space::kLocal, offset);
  }

  Slot declare_at(const Declaration& declaration, Space space, uint64_t offset) {
    symbols_.declare(
        declaration.line, declaration.name,
        {.type = declaration.type, .space = space, .value = offset, .size = declaration.size});
    return {static_cast<uint32_t>(offset), static_cast<uint32_t>(declaration.size)};
  }

  std::vector<Declaration> parse_parameters() {
    std::vector<Declaration> parameters;
    if (!lexer_.accept("(") || lexer_.accept(")")) return parameters;
    do {
      if (!lexer_.accept_directive("param")) lexer_.unexpected(".param");
      parse_declarator(lexer_, parameters.emplace_back(parse_attributes(lexer_)));
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return parameters;
  }

  /// Makes the function of the name that comes next the current one, and declares it if it is new.
  void parse_function_name() {
    const int line = lexer_.line();
    const std::string_view name = lexer_.expect(TokenKind::kName, "a name");
    const Symbol* known = symbols_.find(name);
    if (known != nullptr && known->kind == Symbol::Kind::kFunction) {
      function_ = &program_.functions[known->value];
    } else {
      const size_t index = program_.functions.size();
      symbols_.declare(line, name, {.kind = Symbol::Kind::kFunction, .value = index});
      function_ = &program_.functions.emplace_back();
      function_->name = name;
    }
    frame_top_ = 0;
  }

  void parse_function() {
    const std::vector<Declaration> results = parse_parameters();
    parse_function_name();
    const std::vector<Declaration> parameters = parse_parameters();
    lexer_.accept_directive("noreturn");
    if (lexer_.accept(";")) return;
    symbols_.open_scope();
    for (const Declaration& each : results) function_->results.push_back(declare_in_frame(each));
    for (const Declaration& each : parameters) {
      function_->parameters.push_back(declare_in_frame(each));
    }
    parse_body(false);
    symbols_.close_scope();
  }

  void parse_kernel() {
    Limits limits{.line = lexer_.line()};
    parse_function_name();
    Kernel kernel{.name = function_->name, .program = &program_, .entry = function_};
    symbols_.open_scope();
    for (const Declaration& parameter : parse_parameters()) add_parameter(kernel, parameter);
    parse_tuning(kernel, limits);
    if (!lexer_.accept(";")) {
      parse_body(true);
      program_.kernels.push_back(std::move(kernel));
      limits_.push_back(limits);
    }
    symbols_.close_scope();
  }

  void add_parameter(Kernel& kernel, const Declaration& parameter) {
    // The assembler accepts these, but the driver then refuses the whole module.
    if (parameter.points_to == Space::kShared || parameter.points_to == Space::kConstant) {
      reject(parameter.line, "the CUDA driver rejects a .ptr .{} parameter, such as '{}'",
             space_name(*parameter.points_to), parameter.name);
    }
    const uint64_t offset = align_up(kernel.parameter_bytes, parameter.alignment);
    if (offset + parameter.size > parameter_limit(program_.header)) {
      reject(parameter.line, "entry function '{}' uses too much parameter space ({} bytes at most)",
             kernel.name, parameter_limit(program_.header));
    }
    kernel.parameters.push_back(declare_at(parameter, Space::kParameter, offset));
    kernel.parameter_bytes = offset + parameter.size;
  }

  void parse_tuning(Kernel& kernel, Limits& limits) {
    while (lexer_.at(TokenKind::kDirective)) {
      if (lexer_.accept_directive("maxntid")) {
        kernel.max_threads = parse_extent();
      } else if (lexer_.accept_directive("reqntid")) {
        kernel.required_threads = parse_extent();
      } else if (lexer_.accept_directive("maxnreg")) {
        limits.registers = std::min<uint64_t>(parse_integer(lexer_), kMostRegisters);
      } else if (lexer_.accept_directive("minnctapersm")) {
        parse_integer(lexer_);
      } else if (!skip_annotation()) {
        lexer_.unexpected("the kernel's body");
      }
    }
    if (kernel.max_threads && kernel.required_threads) {
      reject(limits.line, "'{}' has both .maxntid and .reqntid", kernel.name);
    }
  }

  Extent parse_extent() {
    Extent extent{1, 1, 1};
    for (uint32_t& size : extent) {
      const int line = lexer_.line();
      size = std::min<uint64_t>(parse_integer(lexer_), 1 << 20);
      if (size == 0) reject(line, "a block size is zero");
      if (!lexer_.accept(",")) break;
    }
    return extent;
  }

  void parse_body(bool is_kernel) {
    if (!function_->code.empty()) reject(lexer_.line(), "'{}' is defined twice", function_->name);
    Decoder decoder(program_, *function_, is_kernel, symbols_, constants_);
    lexer_.expect("{");
    parse_scope(decoder);
    decoder.finish(lexer_.line());
  }

  void parse_scope(Decoder& decoder) {
    const uint64_t frame_top = frame_top_;
    const uint32_t local_bytes = function_->local_bytes;
    decoder.open_scope();
    while (!lexer_.accept("}")) {
      if (lexer_.accept("{")) {
        parse_scope(decoder);
      } else if (lexer_.accept_directive("reg")) {
        parse_registers();
      } else if (const std::optional<Space> space = peek_space()) {
        parse_variables(*space, false);
      } else if (!lexer_.accept(";") && !skip_annotation()) {
        parse_statement(decoder);
      }
    }
    decoder.close_scope();
    // The parameters of one call make room for the next's. A .local variable keeps its place.
    if (function_->local_bytes == local_bytes) frame_top_ = frame_top;
  }

  void parse_registers() {
    const Declaration declaration = parse_attributes(lexer_);
    if (declaration.vector_length != 1) {
      reject(declaration.line, "vector registers are not supported");
    }
    do {
      const std::string_view name = lexer_.expect(TokenKind::kName, "a name");
      if (lexer_.accept("<")) {
        symbols_.declare_registers(declaration.line, name, parse_number(lexer_).bits,
                                   declaration.type);
        lexer_.expect(">");
      } else {
        symbols_.declare(declaration.line, name,
                         {.kind = Symbol::Kind::kRegister, .type = declaration.type});
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void parse_statement(Decoder& decoder) {
    statement_.line = lexer_.line();
    statement_.guard = lexer_.accept("@") ? std::optional(parse_argument(lexer_)) : std::nullopt;
    statement_.opcode = lexer_.expect(TokenKind::kName, "an instruction");
    if (!statement_.guard && lexer_.accept(":")) {
      return parse_labelled(decoder, statement_.line, statement_.opcode);
    }
    statement_.modifiers.clear();
    statement_.arguments.clear();
    parse_after_opcode(lexer_, statement_);
    decoder.decode(statement_);
    statement_.used_bytes = 0;
  }

  void parse_labelled(Decoder& decoder, int line, std::string_view name) {
    if (lexer_.accept_directive("callprototype") || lexer_.accept_directive("calltargets")) {
      // A call through a pointer is checked against the function that it reaches.
      skip_past(";");
    } else if (lexer_.accept_directive("branchtargets")) {
      Symbol table{.kind = Symbol::Kind::kBranchTable};
      do {
        table.labels.push_back(lexer_.expect(TokenKind::kName, "a label"));
      } while (lexer_.accept(","));
      lexer_.expect(";");
      symbols_.declare(line, name, table);
    } else {
      decoder.define_label(line, name);
    }
  }

  Lexer lexer_;
  Program& program_;
  Symbols symbols_;
  StaticVariables statics_;
  ConstantPool constants_;
  std::vector<Limits> limits_;  ///< For each kernel.
  Function* function_ = nullptr;
  uint64_t frame_top_ = 0;
  Statement statement_;  ///< Reused, to keep its buffers.
};

}  // namespace

Header read_header(std::string_view text) {
  Lexer lexer(text);
  return parse_header(lexer);
}

void parse_program(std::string_view text, Program& program) {
  Parser(text, program).parse();
}

}  // namespace culvert::simulator::ptx

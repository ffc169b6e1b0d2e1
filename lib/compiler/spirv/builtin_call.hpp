#pragma once

// Calls of OpenCL C's built-in functions, under the names that Clang would give them. SPIR-V's
// integers have no sign and LLVM's pointers no element type, so each argument brings those along.

#include <llvm/IR/IRBuilder.h>

namespace culvert::compiler::spirv {

struct Parameter {
  enum class Target : std::uint8_t { plain, constant, atomic };

  /// Implicit, for the common case: a number that is unsigned, an image, a sampler or an event.
  Parameter(llvm::Value* argument) : value(argument) {}

  llvm::Value* value;
  bool is_signed = false;
  llvm::Type* pointee = nullptr;
  Target target = Target::plain;
  llvm::StringRef enumeration;
};

Parameter with_sign(Parameter parameter, bool is_signed = true);
Parameter pointer_to(llvm::Type* pointee, llvm::Value* pointer,
                     Parameter::Target target = Parameter::Target::plain);
Parameter enumerated(llvm::StringRef enumeration, llvm::Value* value);

/// What OpenCL C calls a number, a vector, an image, a sampler or an event; otherwise "void".
std::string type_name(llvm::Type* type, bool is_signed = false);

llvm::CallInst* call_builtin(llvm::IRBuilder<>& builder, llvm::Type* result,
                             const llvm::Twine& name, llvm::ArrayRef<Parameter> parameters);

/// For the few functions whose names are not mangled.
llvm::CallInst* call_symbol(llvm::IRBuilder<>& builder, llvm::StringRef symbol,
                            llvm::FunctionType* type, llvm::ArrayRef<llvm::Value*> arguments);

/// The parameters of the type target("spirv.Image"), which are the operands of OpTypeImage.
struct ImageShape {
  explicit ImageShape(const llvm::Type* image);
  unsigned dimensions;
  bool buffer;
  bool depth;
  bool arrayed;
  unsigned access;  ///< A spv::AccessQualifier.
};

bool is_opaque(const llvm::Type* type, llvm::StringRef name);

}  // namespace culvert::compiler::spirv

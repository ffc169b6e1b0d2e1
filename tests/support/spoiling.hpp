#pragma once

// Valid calls of OpenCL, in a form whose arguments can be spoilt one at a time.

#include <functional>
#include <span>
#include <tuple>
#include <typeindex>

#include "tests/support/command_buffers.hpp"
#include "tests/support/semaphores.hpp"

#include <CL/cl_icd.h>

#define CORE_CALL(name, ...) valid_call(#name, dispatch_table().name, __VA_ARGS__)
#define EXTENSION_CALL(name, ...) valid_call(#name, EXTENSION(name), __VA_ARGS__)

namespace culvert::test {

/// Sums of the first wrap around, and products of the last; the others are aligned or negative.
inline constexpr std::size_t kAbsurdSizes[] = {SIZE_MAX, SIZE_MAX - 15, std::size_t{1} << 63,
                                               std::size_t{1} << 62};

/// Calls go straight through it, since a loader would catch some bad handles and crash on others.
const cl_icd_dispatch& dispatch_table();

/// Every argument of OpenCL is an integer or a pointer, so its type can be set aside.
struct Argument {
  enum class Kind { handle, handles, size, sizes, pointer, other };

  template <typename Type>
  static Argument of(Type value);

  Kind kind;
  std::type_index handle_type;
  std::uintptr_t word;
};

struct ValidCall {
  std::string_view name;
  /// A list of sizes has three, and a list of handles at most three.
  std::vector<Argument> arguments;
  /// Returns the error code, and releases whatever was made.
  std::function<cl_int(const std::vector<Argument>&)> call;
  cl_int code = CL_SUCCESS;  ///< Of a call that cannot succeed here, however good its arguments.

  /// For an argument that has the type of a size, but for which all ones is a fair value.
  void no_size(std::size_t index) { arguments[index].kind = Argument::Kind::other; }
};

/// Expects each call to refuse bad handles and absurd sizes, to survive null pointers, and then to
/// work as it is, which shows that the refusals were for the spoilt argument and did no harm.
/// `elsewhere` is empty, or the same calls with the objects of another context.
void expect_refusals(std::span<const ValidCall> calls, std::span<const ValidCall> elsewhere = {});

template <typename Type, typename... Candidates>
constexpr bool kIsOneOf = (std::is_same_v<Type, Candidates> || ...);

template <typename Type>
constexpr bool kIsHandle =
    kIsOneOf<Type, cl_platform_id, cl_device_id, cl_context, cl_command_queue, cl_mem, cl_sampler,
             cl_program, cl_kernel, cl_event, cl_command_buffer_khr, cl_mutable_command_khr,
             cl_semaphore_khr>;

template <typename Type>
Argument Argument::of(Type value) {
  using enum Kind;
  using Pointee = std::remove_pointer_t<Type>;
  const auto word = (std::uintptr_t)value;
  if (kIsHandle<Type>) return {handle, typeid(Type), word};
  if (std::is_same_v<Type, std::size_t>) return {size, typeid(void), word};
  if (!std::is_pointer_v<Type> || word == 0) return {other, typeid(void), word};
  if constexpr (std::is_const_v<Pointee> && kIsHandle<std::remove_const_t<Pointee>>) {
    return {handles, typeid(Pointee), word};
  }
  return {std::is_same_v<Pointee, const std::size_t> ? sizes : pointer, typeid(void), word};
}

template <typename Result, typename... Parameters>
cl_int call_with(Result (*function)(Parameters...), const std::vector<Argument>& arguments) {
  std::size_t next = 0;
  std::tuple<Parameters...> typed{(Parameters)arguments[next++].word...};
  if constexpr (std::is_same_v<Result, cl_int>) {
    return std::apply(function, typed);
  } else {
    cl_int code = 1;  // Not a code, so a call that stores none is noticed.
    std::get<sizeof...(Parameters) - 1>(typed) = &code;
    const Result result = std::apply(function, typed);
    EXPECT_EQ(result != nullptr, code == CL_SUCCESS) << "the result disagrees with the code";
    if constexpr (kIsHandle<Result>) Owned(result).reset();
    return code;
  }
}

template <typename Result, typename... Parameters>
ValidCall valid_call(std::string_view name, Result (*function)(Parameters...),
                     std::type_identity_t<Parameters>... arguments) {
  return {name,
          {Argument::of(arguments)...},
          std::bind_front(call_with<Result, Parameters...>, function)};
}

}  // namespace culvert::test

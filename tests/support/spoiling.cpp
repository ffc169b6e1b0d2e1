#include "tests/support/spoiling.hpp"

#include <fmt/core.h>

#include <map>

namespace culvert::test {
namespace {

using Kind = Argument::Kind;

const std::map<std::type_index, cl_int> kBadHandleCodes = {
    {typeid(cl_platform_id), CL_INVALID_PLATFORM},
    {typeid(cl_device_id), CL_INVALID_DEVICE},
    {typeid(cl_context), CL_INVALID_CONTEXT},
    {typeid(cl_command_queue), CL_INVALID_COMMAND_QUEUE},
    {typeid(cl_mem), CL_INVALID_MEM_OBJECT},
    {typeid(cl_sampler), CL_INVALID_SAMPLER},
    {typeid(cl_program), CL_INVALID_PROGRAM},
    {typeid(cl_kernel), CL_INVALID_KERNEL},
    {typeid(cl_event), CL_INVALID_EVENT},
    {typeid(cl_command_buffer_khr), CL_INVALID_COMMAND_BUFFER_KHR},
    {typeid(cl_mutable_command_khr), CL_INVALID_MUTABLE_COMMAND_KHR},
    {typeid(cl_semaphore_khr), CL_INVALID_SEMAPHORE_KHR}};

using Handles = std::map<std::type_index, std::uintptr_t>;

bool is_handle(const Argument& argument) {
  return argument.kind == Kind::handle || argument.kind == Kind::handles;
}

bool belongs_to_context(const Argument& argument) {
  return is_handle(argument) && argument.word != 0 &&
         argument.handle_type != typeid(cl_platform_id) &&
         argument.handle_type != typeid(cl_device_id);
}

/// Spoils one argument of one call.
class Spoiler {
 public:
  Spoiler(const ValidCall& call, std::size_t index)
      : call_(call), index_(index), argument_(call.arguments[index]) {}

  std::size_t attempts() const { return attempts_; }

  void try_bad_handles(const Handles& live) {
    if (!is_handle(argument_)) return;
    const cl_icd_dispatch other_table{};
    const std::array<const void*, 64> foreign{&other_table};
    std::vector<std::uintptr_t> bad{reinterpret_cast<std::uintptr_t>(foreign.data())};
    for (const auto& [type, handle] : live) {
      if (type != argument_.handle_type) bad.push_back(handle);
    }
    if (!may_be_null()) bad.push_back(0);
    for (const std::uintptr_t handle : bad) {
      const std::uintptr_t list[] = {handle, handle, handle};
      const cl_int code = argument_.kind == Kind::handles ? with(list) : with(handle);
      if (call_.code == CL_SUCCESS || index_ == 0) EXPECT_CL(code, bad_handle_code());
      EXPECT_NE(code, CL_SUCCESS);
    }
  }

  void try_other_context(const ValidCall& elsewhere) {
    if (belongs_to_context(argument_) &&
        std::ranges::count_if(call_.arguments, belongs_to_context) > 1) {
      EXPECT_NE(with(elsewhere.arguments[index_].word), CL_SUCCESS) << "of another context";
    }
  }

  void try_absurd_sizes() {
    const auto refusal =
        testing::AllOf(testing::Lt(CL_SUCCESS), testing::Ne(CL_OUT_OF_HOST_MEMORY));
    // The room for a query's answer may be as large as it likes.
    const bool is_capacity =
        call_.name.starts_with("clGet") && index_ + 3 == call_.arguments.size();
    for (const std::size_t size : kAbsurdSizes) {
      if (argument_.kind == Kind::size && !is_capacity) EXPECT_THAT(with(size), refusal) << size;
      for (std::size_t axis = 0; argument_.kind == Kind::sizes && axis < 3; ++axis) {
        std::array<std::size_t, 3> sizes{};
        std::copy_n(reinterpret_cast<const std::size_t*>(argument_.word), 3, sizes.begin());
        sizes[axis] = size;
        EXPECT_THAT(with(sizes.data()), refusal) << size << " in axis " << axis;
      }
    }
  }

  void try_null_pointer() {
    const Kind kind = argument_.kind;
    if (kind == Kind::handles) EXPECT_LT(with(nullptr), CL_SUCCESS);
    // Many are optional.
    if (kind == Kind::sizes || kind == Kind::pointer) EXPECT_LE(with(nullptr), CL_SUCCESS);
  }

 private:
  cl_int with(std::uintptr_t word) {
    std::vector<Argument> arguments = call_.arguments;
    arguments[index_].word = word;
    ++attempts_;
    return call_.call(arguments);
  }
  cl_int with(const void* pointer) { return with(reinterpret_cast<std::uintptr_t>(pointer)); }

  /// A null platform means the default one, and a null device a kernel's only one.
  bool may_be_null() const {
    return argument_.word == 0 || argument_.handle_type == typeid(cl_platform_id) ||
           (argument_.handle_type == typeid(cl_device_id) &&
            call_.arguments[0].handle_type == typeid(cl_kernel));
  }

  cl_int bad_handle_code() const {
    const bool wait_list = argument_.kind == Kind::handles &&
                           argument_.handle_type == typeid(cl_event) &&
                           !call_.name.ends_with("WaitForEvents");
    return wait_list ? CL_INVALID_EVENT_WAIT_LIST : kBadHandleCodes.at(argument_.handle_type);
  }

  const ValidCall& call_;
  std::size_t index_;
  const Argument& argument_;
  std::size_t attempts_ = 0;
};

}  // namespace

const cl_icd_dispatch& dispatch_table() {
  return **reinterpret_cast<const cl_icd_dispatch* const*>(platform());
}

void expect_refusals(std::span<const ValidCall> calls, std::span<const ValidCall> elsewhere) {
  Handles live;
  for (const ValidCall& call : calls) {
    for (const Argument& argument : call.arguments) {
      if (argument.kind == Kind::handle && argument.word != 0) {
        live.emplace(argument.handle_type, argument.word);
      }
    }
  }
  std::size_t attempts = 0;
  for (const ValidCall& call : calls) {
    for (std::size_t index = 0; index < call.arguments.size(); ++index) {
      SCOPED_TRACE(fmt::format("{}, argument {}", call.name, index));
      Spoiler spoiler(call, index);
      spoiler.try_bad_handles(live);
      if (!elsewhere.empty()) spoiler.try_other_context(elsewhere[&call - calls.data()]);
      spoiler.try_absurd_sizes();
      spoiler.try_null_pointer();
      attempts += spoiler.attempts();
    }
    EXPECT_CL(call.call(call.arguments), call.code) << call.name;
  }
  EXPECT_GT(attempts, calls.size());
  testing::Test::RecordProperty("spoilt_calls", std::to_string(attempts));
}

}  // namespace culvert::test

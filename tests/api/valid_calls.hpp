#pragma once

// One valid call of every entry point, in a form whose arguments a test can spoil one at a time.

#include <functional>
#include <map>
#include <typeindex>

#include "tests/support/command_buffers.hpp"

#include <CL/cl_icd.h>

namespace culvert::test {

/// Calls go straight through it, since a loader would catch some bad handles and crash on others.
const cl_icd_dispatch& dispatch_table();

/// Every argument of OpenCL is an integer or a pointer, so its type can be set aside.
struct Argument {
  enum class Kind { handle, handles, size, sizes, pointer, other };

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

/// A context with objects of every type, and valid calls on them.
class Stage {
 public:
  Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  /// Some use up what an earlier one made, so they are valid once each, in this order.
  const std::vector<ValidCall>& calls() const { return calls_; }
  /// A live handle of each type.
  const std::map<std::type_index, void*>& handles() const { return handles_; }
  cl_command_queue queue() const { return queue_; }

 private:
  template <typename Result, typename... Parameters>
  ValidCall& add(std::string_view name, Result (*function)(Parameters...),
                 std::type_identity_t<Parameters>... arguments);
  /// These two give a copy that lives as long as the stage.
  template <typename Value>
  Value& own(Value value);
  template <typename Value>
  Value* list(std::initializer_list<Value> values);

  void add_platform_calls();
  void add_queue_calls();
  void add_buffer_calls();
  void add_image_calls();
  void add_shared_memory_calls();
  void add_program_calls();
  void add_kernel_calls();
  void add_command_buffer_calls();

  std::vector<std::shared_ptr<void>> owned_;
  /// Where calls read and write the host's memory, and the answers of queries.
  std::array<std::uint64_t, 1024> host_{};
  const std::size_t origin_[3] = {0, 0, 0};
  const std::size_t region_[3] = {4, 4, 4};

  cl_device_id device_ = device();
  Context context_;
  Queue queue_;
  Memory buffer_;
  Memory second_buffer_;
  Memory image_;
  Memory second_image_;
  Sampler sampler_;
  Program program_;
  Kernel kernel_;
  Event event_;
  char* shared_ = nullptr;

  std::map<std::type_index, void*> handles_;
  std::vector<ValidCall> calls_;
};

}  // namespace culvert::test

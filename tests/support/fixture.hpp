#pragma once

// All that a test of the OpenCL API needs to include.

#include <gmock/gmock.h>

#include <array>
#include <initializer_list>
#include <string_view>

#include "tests/support/calls.hpp"
#include "tests/support/child_process.hpp"

/// An extension's function, with its declared type: EXTENSION(clCreateBufferNV)(context(), ...).
#define EXTENSION(name) reinterpret_cast<decltype(&(name))>(::culvert::test::find_function(#name))

namespace culvert::test {

/// The process's one platform. Throws if there are others, or if it is not Culvert.
cl_platform_id platform();
std::vector<cl_device_id> devices();
cl_device_id device();
bool is_simulated();
/// Tests of sizes past 2^32 take minutes on the simulator, so they run only if it was given room.
bool is_small_simulator();
bool has_extension(std::string_view name);
void* find_function(const char* name);

template <typename Value>
Value device_info(cl_device_info query) {
  return info<Value>(clGetDeviceInfo, device(), query);
}

/// A context of device() alone, or of the devices listed.
Context make_context(const cl_context_properties* properties = nullptr);
Context context_of(const std::vector<cl_device_id>& members);
Memory sub_buffer(cl_mem parent, cl_buffer_region region, cl_mem_flags flags = 0);

/// A built program, for a context other than a fixture's. If the build fails, so does the test.
Program build_in(cl_context context, std::string_view source, const std::string& options = "");
std::string build_log(cl_program program);
/// The log of a build that must fail with `code`.
std::string failed_build_log(cl_program program, const char* options = "",
                             cl_int code = CL_BUILD_PROGRAM_FAILURE);

cl_int status_of(cl_event event);
void wait_for(cl_event event);

/// Runs `body` in a child process that has two devices. A machine with one GPU skips the test.
void on_two_devices(const std::function<void(const std::vector<cl_device_id>& pair)>& body);

/// A kernel argument that is so many bytes of local memory.
struct Local {
  std::size_t bytes;
};

/// Sets an argument to a value, an owned object or a Local.
template <typename Value>
void set_argument(cl_kernel kernel, cl_uint index, const Value& value) {
  if constexpr (std::is_same_v<Value, Local>) {
    check(clSetKernelArg(kernel, index, value.bytes, nullptr));
  } else if constexpr (requires { value.list(); }) {
    set_argument(kernel, index, value.get());
  } else {
    check(clSetKernelArg(kernel, index, sizeof(Value), &value));
  }
}

template <typename... Values>
void set_arguments(cl_kernel kernel, const Values&... values) {
  [[maybe_unused]] cl_uint index = 0;
  (set_argument(kernel, index++, values), ...);
}

/// Sizes in up to three dimensions, written `64` or `{8, 8}`. With none, OpenCL is given null.
class Range {
 public:
  Range() = default;
  Range(std::size_t size) : sizes_{size} {}
  Range(std::initializer_list<std::size_t> sizes) : sizes_(sizes) {}

  cl_uint dimensions() const { return sizes_.size(); }
  const std::size_t* data() const { return sizes_.empty() ? nullptr : sizes_.data(); }

 private:
  std::vector<std::size_t> sizes_;
};

/// Gives a test a context and an in-order queue of its own. Both are made at first use, so a test
/// may begin in a process that has not touched OpenCL. A helper that fails ends the test.
class ApiTest : public testing::Test {
 protected:
  cl_context context();
  /// In place of the plain one, before its first use.
  void use_context(Context context) { context_ = std::move(context); }
  cl_command_queue queue();
  Queue make_queue(cl_command_queue_properties properties = 0);
  Event make_user_event();

  Memory make_buffer(std::size_t bytes, cl_mem_flags flags = CL_MEM_READ_WRITE,
                     void* host = nullptr);

  /// A buffer that holds a copy of `values`.
  template <typename Value>
  Memory buffer_of(std::vector<Value> values, cl_mem_flags flags = CL_MEM_READ_WRITE) {
    return make_buffer(values.size() * sizeof(Value), flags | CL_MEM_COPY_HOST_PTR, values.data());
  }

  /// The whole of a buffer, once the commands of queue() are done.
  template <typename Value>
  std::vector<Value> read(cl_mem buffer) {
    std::vector<Value> values(size_of(buffer) / sizeof(Value));
    check(clEnqueueReadBuffer(queue(), buffer, CL_TRUE, 0, values.size() * sizeof(Value),
                              values.data(), 0, nullptr, nullptr));
    return values;
  }

  template <typename Value>
  void write(cl_mem buffer, const std::vector<Value>& values) {
    check(clEnqueueWriteBuffer(queue(), buffer, CL_TRUE, 0, values.size() * sizeof(Value),
                               values.data(), 0, nullptr, nullptr));
  }

  /// A program that has not been built.
  Program make_program(std::string_view source);
  /// A built program. If the build fails, so does the test, with the log.
  Program build(std::string_view source, const std::string& options = "");
  /// A compiled object. If compiling fails, so does the test, with the log.
  Program compile(std::string_view source, const std::string& options = "");
  Program link(const std::vector<cl_program>& inputs, const char* options = nullptr);
  /// The kernel of a source that has exactly one.
  Kernel build_kernel(std::string_view source, const std::string& options = "");
  static Kernel make_kernel(cl_program program, const char* name);

  /// Enqueues a kernel on queue(), and does not wait for it.
  Event launch(cl_kernel kernel, const Range& global, const Range& local = {},
               const Range& offset = {});

  /// Sets the arguments and launches, in groups of the driver's choice.
  template <typename... Values>
  Event run(cl_kernel kernel, const Range& global, const Values&... arguments) {
    set_arguments(kernel, arguments...);
    return launch(kernel, global);
  }

 private:
  static std::size_t size_of(cl_mem buffer);

  Context context_;
  Queue queue_;
};

}  // namespace culvert::test

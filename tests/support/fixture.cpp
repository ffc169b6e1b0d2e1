#include "tests/support/fixture.hpp"

#include "lib/support/error.hpp"

namespace culvert::test {
namespace {

Program program_of(cl_context context, std::string_view source) {
  const char* text = source.data();
  const std::size_t length = source.size();
  return create(clCreateProgramWithSource, context, 1, &text, &length);
}

void check_build(cl_int code, cl_program program) {
  if (code != CL_SUCCESS) {
    fail(code, "the build gave {}:\n{}", error_name(code), build_log(program));
  }
}

}  // namespace

cl_platform_id platform() {
  cl_platform_id found = nullptr;
  cl_uint count = 0;
  clGetPlatformIDs(1, &found, &count);
  require(count == 1 &&
              info<std::string>(clGetPlatformInfo, found, CL_PLATFORM_ICD_SUFFIX_KHR) == "CULVERT",
          CL_INVALID_PLATFORM,
          "Culvert must be the only platform ({} found): use `culvert run [--simulate] -- TESTS`",
          count);
  return found;
}

std::vector<cl_device_id> devices() {
  cl_uint count = 0;
  const cl_int code = clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (code == CL_DEVICE_NOT_FOUND) return {};
  check(code);
  std::vector<cl_device_id> found(count);
  check(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, count, found.data(), nullptr));
  return found;
}

cl_device_id device() {
  const auto all = devices();
  require(!all.empty(), CL_DEVICE_NOT_FOUND, "Culvert lists no device");
  return all.front();
}

bool is_simulated() {
  return testing::Value(device_info<std::string>(CL_DEVICE_NAME),
                        testing::ContainsRegex("[Ss]imulated"));
}

bool is_small_simulator() {
  return is_simulated() && device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) < cl_ulong{12} << 30;
}

bool has_extension(std::string_view name) {
  const std::string all = fmt::format(" {} ", device_info<std::string>(CL_DEVICE_EXTENSIONS));
  return all.find(fmt::format(" {} ", name)) != std::string::npos;
}

void* find_function(const char* name) {
  void* address = clGetExtensionFunctionAddressForPlatform(platform(), name);
  require(address != nullptr, CL_INVALID_OPERATION, "the platform has no function {}", name);
  return address;
}

Context make_context(const cl_context_properties* properties) {
  cl_device_id first = device();
  return create(clCreateContext, properties, 1, &first, nullptr, nullptr);
}

Context context_of(const std::vector<cl_device_id>& members) {
  return create(clCreateContext, nullptr, members.size(), members.data(), nullptr, nullptr);
}

Memory sub_buffer(cl_mem parent, cl_buffer_region region, cl_mem_flags flags) {
  return create(clCreateSubBuffer, parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

Program build_in(cl_context context, std::string_view source, const std::string& options) {
  Program program = program_of(context, source);
  check_build(clBuildProgram(program, 0, nullptr, options.c_str(), nullptr, nullptr), program);
  return program;
}

std::string build_log(cl_program program) {
  return info<std::string>(clGetProgramBuildInfo, program, device(), CL_PROGRAM_BUILD_LOG);
}

std::string failed_build_log(cl_program program, const char* options, cl_int code) {
  EXPECT_CL(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr), code);
  return build_log(program);
}

cl_int status_of(cl_event event) {
  return info<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

void wait_for(cl_event event) {
  check(clWaitForEvents(1, &event));
}

void on_two_devices(const std::function<void(const std::vector<cl_device_id>& pair)>& body) {
  in_child_process({{"CULVERT_SIM_DEVICES", "2"}}, [&] {
    const std::vector<cl_device_id> all = devices();
    if (all.size() < 2) GTEST_SKIP() << "there is one device";
    body({all[0], all[1]});
  });
}

cl_context ApiTest::context() {
  if (context_ == nullptr) context_ = make_context();
  return context_;
}

cl_command_queue ApiTest::queue() {
  if (queue_ == nullptr) queue_ = make_queue();
  return queue_;
}

Queue ApiTest::make_queue(cl_command_queue_properties properties) {
  return create(clCreateCommandQueue, context(), device(), properties);
}

Event ApiTest::make_user_event() {
  return create(clCreateUserEvent, context());
}

Memory ApiTest::make_buffer(std::size_t bytes, cl_mem_flags flags, void* host) {
  return create(clCreateBuffer, context(), flags, bytes, host);
}

std::size_t ApiTest::size_of(cl_mem buffer) {
  return info<std::size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
}

Program ApiTest::make_program(std::string_view source) {
  return program_of(context(), source);
}

Program ApiTest::build(std::string_view source, const std::string& options) {
  return build_in(context(), source, options);
}

Program ApiTest::compile(std::string_view source, const std::string& options) {
  Program object = make_program(source);
  check_build(
      clCompileProgram(object, 0, nullptr, options.c_str(), 0, nullptr, nullptr, nullptr, nullptr),
      object);
  return object;
}

Program ApiTest::link(const std::vector<cl_program>& inputs, const char* options) {
  return create(clLinkProgram, context(), 0, nullptr, options, inputs.size(), inputs.data(),
                nullptr, nullptr);
}

Kernel ApiTest::build_kernel(std::string_view source, const std::string& options) {
  Kernel kernel;
  check(clCreateKernelsInProgram(build(source, options), 1, kernel.out(), nullptr));
  return kernel;
}

Kernel ApiTest::make_kernel(cl_program program, const char* name) {
  return create(clCreateKernel, program, name);
}

Event ApiTest::launch(cl_kernel kernel, const Range& global, const Range& local,
                      const Range& offset) {
  Event event;
  check(clEnqueueNDRangeKernel(queue(), kernel, global.dimensions(), offset.data(), global.data(),
                               local.data(), 0, nullptr, event.out()));
  return event;
}

}  // namespace culvert::test

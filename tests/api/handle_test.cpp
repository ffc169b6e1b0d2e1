// Every entry point, given bad handles and absurd sizes. The calls go straight through the dispatch
// table, since a loader would catch some bad handles itself and crash on others.

#include <cstring>
#include <map>
#include <tuple>
#include <typeindex>

#include "tests/support/fixture.hpp"

#include <CL/cl_icd.h>

namespace culvert::test {
namespace {

/// The code for a bad handle of each type.
const std::map<std::type_index, cl_int> kBadHandleCodes = {
    {typeid(cl_platform_id), CL_INVALID_PLATFORM},
    {typeid(cl_device_id), CL_INVALID_DEVICE},
    {typeid(cl_context), CL_INVALID_CONTEXT},
    {typeid(cl_command_queue), CL_INVALID_COMMAND_QUEUE},
    {typeid(cl_mem), CL_INVALID_MEM_OBJECT},
    {typeid(cl_sampler), CL_INVALID_SAMPLER},
    {typeid(cl_program), CL_INVALID_PROGRAM},
    {typeid(cl_kernel), CL_INVALID_KERNEL},
    {typeid(cl_event), CL_INVALID_EVENT}};

const cl_icd_dispatch& dispatch_table() {
  return **reinterpret_cast<const cl_icd_dispatch* const*>(platform());
}

/// An entry point with its types erased. Every argument is an integer or a pointer.
struct EntryPoint {
  std::string_view name;
  std::vector<std::type_index> parameters;
  std::function<cl_int(const std::vector<std::uintptr_t>&)> call;
};

template <typename Type>
Type from_word(std::uintptr_t word) {
  return (Type)word;
}

template <typename Result, typename... Parameters>
EntryPoint erase(std::string_view name, Result (*function)(Parameters...)) {
  const auto call = [function](std::vector<std::uintptr_t> words) {
    cl_int code = CL_SUCCESS;
    if constexpr (std::is_pointer_v<Result>) words.back() = reinterpret_cast<std::uintptr_t>(&code);
    std::size_t next = 0;
    const Result result =
        std::apply(function, std::tuple<Parameters...>{from_word<Parameters>(words[next++])...});
    if constexpr (!std::is_pointer_v<Result>) {
      code = result;
    } else if constexpr (!std::is_same_v<Result, void*>) {
      Owned(result).reset();
    }
    return code;
  };
  return {name, {typeid(Parameters)...}, call};
}

#define ENTRY(name) erase(#name, table.name)

/// All that give an error code and take a handle directly.
std::vector<EntryPoint> entry_points() {
  const cl_icd_dispatch& table = dispatch_table();
  return {
      ENTRY(clGetPlatformInfo),
      ENTRY(clGetDeviceIDs),
      ENTRY(clGetDeviceInfo),
      ENTRY(clRetainContext),
      ENTRY(clReleaseContext),
      ENTRY(clGetContextInfo),
      ENTRY(clCreateCommandQueue),
      ENTRY(clRetainCommandQueue),
      ENTRY(clReleaseCommandQueue),
      ENTRY(clGetCommandQueueInfo),
      ENTRY(clSetCommandQueueProperty),
      ENTRY(clCreateBuffer),
      ENTRY(clCreateImage2D),
      ENTRY(clCreateImage3D),
      ENTRY(clRetainMemObject),
      ENTRY(clReleaseMemObject),
      ENTRY(clGetSupportedImageFormats),
      ENTRY(clGetMemObjectInfo),
      ENTRY(clGetImageInfo),
      ENTRY(clCreateSampler),
      ENTRY(clRetainSampler),
      ENTRY(clReleaseSampler),
      ENTRY(clGetSamplerInfo),
      ENTRY(clCreateProgramWithSource),
      ENTRY(clCreateProgramWithBinary),
      ENTRY(clRetainProgram),
      ENTRY(clReleaseProgram),
      ENTRY(clBuildProgram),
      ENTRY(clGetProgramInfo),
      ENTRY(clGetProgramBuildInfo),
      ENTRY(clCreateKernel),
      ENTRY(clCreateKernelsInProgram),
      ENTRY(clRetainKernel),
      ENTRY(clReleaseKernel),
      ENTRY(clSetKernelArg),
      ENTRY(clGetKernelInfo),
      ENTRY(clGetKernelWorkGroupInfo),
      ENTRY(clGetEventInfo),
      ENTRY(clRetainEvent),
      ENTRY(clReleaseEvent),
      ENTRY(clGetEventProfilingInfo),
      ENTRY(clFlush),
      ENTRY(clFinish),
      ENTRY(clEnqueueReadBuffer),
      ENTRY(clEnqueueWriteBuffer),
      ENTRY(clEnqueueCopyBuffer),
      ENTRY(clEnqueueReadImage),
      ENTRY(clEnqueueWriteImage),
      ENTRY(clEnqueueCopyImage),
      ENTRY(clEnqueueCopyImageToBuffer),
      ENTRY(clEnqueueCopyBufferToImage),
      ENTRY(clEnqueueMapBuffer),
      ENTRY(clEnqueueMapImage),
      ENTRY(clEnqueueUnmapMemObject),
      ENTRY(clEnqueueNDRangeKernel),
      ENTRY(clEnqueueTask),
      ENTRY(clEnqueueNativeKernel),
      ENTRY(clEnqueueMarker),
      ENTRY(clEnqueueWaitForEvents),
      ENTRY(clEnqueueBarrier),
      ENTRY(clSetEventCallback),
      ENTRY(clCreateSubBuffer),
      ENTRY(clSetMemObjectDestructorCallback),
      ENTRY(clCreateUserEvent),
      ENTRY(clSetUserEventStatus),
      ENTRY(clEnqueueReadBufferRect),
      ENTRY(clEnqueueWriteBufferRect),
      ENTRY(clEnqueueCopyBufferRect),
      ENTRY(clCreateSubDevices),
      ENTRY(clRetainDevice),
      ENTRY(clReleaseDevice),
      ENTRY(clCreateImage),
      ENTRY(clCreateProgramWithBuiltInKernels),
      ENTRY(clCompileProgram),
      ENTRY(clLinkProgram),
      ENTRY(clUnloadPlatformCompiler),
      ENTRY(clGetKernelArgInfo),
      ENTRY(clEnqueueFillBuffer),
      ENTRY(clEnqueueFillImage),
      ENTRY(clEnqueueMigrateMemObjects),
      ENTRY(clEnqueueMarkerWithWaitList),
      ENTRY(clEnqueueBarrierWithWaitList),
      ENTRY(clCreateCommandQueueWithProperties),
      ENTRY(clCreatePipe),
      ENTRY(clGetPipeInfo),
      ENTRY(clEnqueueSVMFree),
      ENTRY(clEnqueueSVMMemcpy),
      ENTRY(clEnqueueSVMMemFill),
      ENTRY(clEnqueueSVMMap),
      ENTRY(clEnqueueSVMUnmap),
      ENTRY(clCreateSamplerWithProperties),
      ENTRY(clSetKernelArgSVMPointer),
      ENTRY(clSetKernelExecInfo),
      ENTRY(clCloneKernel),
      ENTRY(clCreateProgramWithIL),
      ENTRY(clEnqueueSVMMigrateMem),
      ENTRY(clGetDeviceAndHostTimer),
      ENTRY(clGetHostTimer),
      ENTRY(clGetKernelSubGroupInfo),
      ENTRY(clSetDefaultDeviceCommandQueue),
      ENTRY(clSetProgramReleaseCallback),
      ENTRY(clSetProgramSpecializationConstant),
      ENTRY(clCreateBufferWithProperties),
      ENTRY(clCreateImageWithProperties),
      ENTRY(clSetContextDestructorCallback),
  };
}

class Handles : public ApiTest {
 protected:
  void SetUp() override {
    program_ = build("kernel void nothing() {}");
    kernel_ = make_kernel(program_, "nothing");
    buffer_ = make_buffer(64);
    check(clEnqueueMarker(queue(), event_.out()));
    good = {{typeid(cl_platform_id), platform()}, {typeid(cl_device_id), device()},
            {typeid(cl_context), context()},      {typeid(cl_command_queue), queue()},
            {typeid(cl_mem), buffer_.get()},      {typeid(cl_program), program_.get()},
            {typeid(cl_kernel), kernel_.get()},   {typeid(cl_event), event_.get()}};
  }

  /// Good handles, `size` for every size, and zero for everything else.
  std::vector<std::uintptr_t> arguments_for(const EntryPoint& entry, std::size_t size = 0) {
    std::vector<std::uintptr_t> words;
    for (const std::type_index& type : entry.parameters) {
      const auto handle = good.find(type);
      words.push_back(handle != good.end() ? reinterpret_cast<std::uintptr_t>(handle->second)
                      : type == typeid(std::size_t) ? size
                                                    : 0);
    }
    return words;
  }

  std::map<std::type_index, void*> good;

 private:
  Program program_;
  Kernel kernel_;
  Memory buffer_;
  Event event_;
};

TEST_F(Handles, LeadToATableWithNoEmptySlot) {
  // The slots for Direct3D and DirectX exist only on Windows, but are filled all the same.
  std::array<void*, sizeof(cl_icd_dispatch) / sizeof(void*)> slots{};
  std::memcpy(slots.data(), &dispatch_table(), sizeof slots);
  EXPECT_THAT(slots, testing::Each(testing::NotNull()));
}

TEST_F(Handles, ThatAreNullOfAnotherTypeOrAnotherDriversAreRefused) {
  const cl_icd_dispatch other_table{};
  std::array<const void*, 64> foreign{&other_table};
  for (const EntryPoint& entry : entry_points()) {
    for (std::size_t index = 0; index < entry.parameters.size(); ++index) {
      const std::type_index type = entry.parameters[index];
      if (!kBadHandleCodes.contains(type)) continue;
      std::vector<void*> bad{foreign.data()};
      // A null platform means the default one, and a null device a kernel's only one.
      if (type != typeid(cl_platform_id) &&
          !(type == typeid(cl_device_id) && entry.parameters[0] == typeid(cl_kernel))) {
        bad.push_back(nullptr);
      }
      for (const auto& [other_type, handle] : good) {
        if (other_type != type) bad.push_back(handle);
      }
      for (void* handle : bad) {
        std::vector<std::uintptr_t> words = arguments_for(entry);
        words[index] = reinterpret_cast<std::uintptr_t>(handle);
        const cl_int code = entry.call(words);
        // Past the first argument, the other arguments may be found wrong first.
        EXPECT_NE(code, CL_SUCCESS) << entry.name << ", argument " << index;
        if (index == 0) EXPECT_CL(code, kBadHandleCodes.at(type)) << entry.name;
      }
    }
  }
}

TEST_F(Handles, ThatAreGoodSurviveNullPointersAndAbsurdSizes) {
  for (const EntryPoint& entry : entry_points()) {
    if (entry.name.starts_with("clRetain") || entry.name.starts_with("clRelease")) continue;
    for (const std::size_t size : {std::size_t{0}, std::size_t{1} << 63, SIZE_MAX}) {
      const cl_int code = entry.call(arguments_for(entry, size));
      EXPECT_TRUE(code <= CL_SUCCESS && code >= CL_MAX_SIZE_RESTRICTION_EXCEEDED) << entry.name;
      EXPECT_NE(code, CL_OUT_OF_HOST_MEMORY) << entry.name;
    }
  }
  EXPECT_OK(clFinish(queue()));
}

TEST_F(Handles, InListsAreCheckedToo) {
  auto* wrong = static_cast<cl_event>(good[typeid(cl_mem)]);
  EXPECT_CL(dispatch_table().clWaitForEvents(1, &wrong), CL_INVALID_EVENT);
  EXPECT_CL(clEnqueueMarkerWithWaitList(queue(), 1, &wrong, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_CL(clEnqueueBarrierWithWaitList(queue(), 1, nullptr, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_CL(clEnqueueBarrierWithWaitList(queue(), 0, &wrong, nullptr), CL_INVALID_EVENT_WAIT_LIST);
  auto* memory = static_cast<cl_mem>(good[typeid(cl_event)]);
  EXPECT_CL(clEnqueueMigrateMemObjects(queue(), 1, &memory, 0, 0, nullptr, nullptr),
            CL_INVALID_MEM_OBJECT);
  const cl_device_id listed[] = {device(), static_cast<cl_device_id>(good[typeid(cl_mem)])};
  EXPECT_CL(code_of(clCreateContext, nullptr, 2, listed, nullptr, nullptr), CL_INVALID_DEVICE);
}

TEST_F(Handles, OfAnotherContextAreRefused) {
  cl_device_id first = device();
  const Context other = create(clCreateContext, nullptr, 1, &first, nullptr, nullptr);
  const Memory buffer = create(clCreateBuffer, other, 0, 4, nullptr);
  const Event event = create(clCreateUserEvent, other);
  EXPECT_CL(clEnqueueCopyBuffer(queue(), buffer, make_buffer(4), 0, 0, 4, 0, nullptr, nullptr),
            CL_INVALID_CONTEXT);
  EXPECT_CL(clEnqueueMarkerWithWaitList(queue(), 1, event.list(), nullptr), CL_INVALID_CONTEXT);
  const cl_event both[] = {static_cast<cl_event>(good[typeid(cl_event)]), event};
  EXPECT_CL(clWaitForEvents(2, both), CL_INVALID_CONTEXT);
}

}  // namespace
}  // namespace culvert::test

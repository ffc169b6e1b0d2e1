// Devices, contexts, the controls, memory and faults.

#include <sys/wait.h>

#include <numeric>
#include <thread>

#include "tests/simulator/driver_fixture.hpp"

namespace culvert::simulator {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using Process = DriverTest;
using Contexts = StartedTest;
using Memory = StartedTest;

int attribute(CUdevice_attribute name, CUdevice device) {
  int value = 0;
  check_cuda(cuDeviceGetAttribute(&value, name, device));
  return value;
}

CUcontext current() {
  CUcontext context = nullptr;
  check_cuda(cuCtxGetCurrent(&context));
  return context;
}

TEST_F(Process, TakesItsDevicesFromTheEnvironment) {
  in_child_process({{"CULVERT_SIM_DEVICES", "4"},
                    {"CULVERT_SIM_ARCHITECTURE", "75"},
                    {"CULVERT_SIM_MEMORY", "64M"},
                    {"CUDA_VISIBLE_DEVICES", "3,GPU-01,9,0"}},
                   [] {
                     int count = 0;
                     EXPECT_EQ(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
                     check_cuda(cuInit(0));
                     check_cuda(cuDeviceGetCount(&count));
                     EXPECT_EQ(count, 2);
                     EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 0), 0x13);
                     EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, 1), 0x11);
                     EXPECT_EQ(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0), 5);
                     char name[64];
                     check_cuda(cuDeviceGetName(name, sizeof name, 0));
                     EXPECT_THAT(name, HasSubstr("Simulated"));
                     std::size_t bytes = 0;
                     check_cuda(cuDeviceTotalMem(&bytes, 1));
                     EXPECT_EQ(bytes, 64U << 20);
                   });
  in_child_process({{"CUDA_VISIBLE_DEVICES", ""}},
                   [] { EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE); });
}

TEST_F(Process, IsOfNoUseToAChildForkedAfterInitialisation) {
  start();
  const pid_t child = fork();
  if (child == 0) {
    _exit(cuInit(0) != CUDA_ERROR_NOT_INITIALIZED ||
          cuCtxSynchronize() != CUDA_ERROR_NOT_INITIALIZED);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Process, FailsTheChosenCallAndNoOther) {
  start();
  CUdeviceptr address = 0;
  cuSimFailCall(2);
  EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_SUCCESS);
  EXPECT_EQ(cuMemFree(address), CUDA_SUCCESS);
  EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_SUCCESS);
  EXPECT_EQ(counters().device_allocations, 1U);
}

TEST_F(Process, NamesTheErrorsOfSharingWithOpenGl) {
  for (const CUresult code : {CUDA_ERROR_ALREADY_MAPPED, CUDA_ERROR_NOT_MAPPED,
                              CUDA_ERROR_NOT_MAPPED_AS_ARRAY, CUDA_ERROR_NOT_MAPPED_AS_POINTER,
                              CUDA_ERROR_INVALID_GRAPHICS_CONTEXT, CUDA_ERROR_OPERATING_SYSTEM}) {
    const char* name = nullptr;
    ASSERT_EQ(cuGetErrorName(code, &name), CUDA_SUCCESS) << code;
    EXPECT_THAT(name, testing::StartsWith("CUDA_ERROR_"));
  }
}

TEST_F(Process, KeepsAFaultAndNamesItsKernelAndAddress) {
  const auto fault_at = [&](const std::function<CUdeviceptr()>& choose) {
    const auto body = [&] {
      start();
      const CUstream spinning = make_stream();
      const CUdeviceptr target = choose();
      close_gate(spinning);
      check_cuda(launch_add(make_stream(), target, 1));
      EXPECT_EQ(cuStreamSynchronize(spinning), CUDA_ERROR_ILLEGAL_ADDRESS);
      CUdeviceptr address = 0;
      EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
    };
    return in_child_process({}, body).err;
  };
  EXPECT_THAT(fault_at([] { return zeroed(64) + 68; }),
              AllOf(HasSubstr("add"), HasSubstr("4 bytes past the end of 64 bytes")));
  EXPECT_THAT(fault_at([] {
                const CUdeviceptr address = zeroed(64);
                check_cuda(cuMemFree(address));
                return address;
              }),
              HasSubstr("were freed"));
  EXPECT_THAT(fault_at([] {
                CUcontext other = nullptr;
                check_cuda(cuCtxCreate_v2(&other, 0, 1));
                const CUdeviceptr address = zeroed(64);
                check_cuda(cuCtxPopCurrent(nullptr));
                return address;
              }),
              HasSubstr("of device 1"));
}

TEST_F(Contexts, AreStackedPerThread) {
  CUcontext inner = nullptr;
  check_cuda(cuCtxCreate_v2(&inner, 0, 1));
  EXPECT_EQ(current(), inner);
  std::thread([] {
    CUdeviceptr address = 0;
    EXPECT_EQ(cuMemAlloc(&address, 4), CUDA_ERROR_INVALID_CONTEXT);
  }).join();
  EXPECT_EQ(launch_add(nullptr, 0, 0), CUDA_ERROR_INVALID_HANDLE);
  check_cuda(cuCtxDestroy(inner));
  EXPECT_EQ(current(), context);
}

TEST_F(Contexts, LoseEverythingButTheirHandleInAReset) {
  const Counters before = counters();
  CUcontext primary = nullptr;
  check_cuda(cuDevicePrimaryCtxRetain(&primary, 1));
  check_cuda(cuCtxPushCurrent(primary));
  unsigned long long first_id = 0;
  check_cuda(cuCtxGetId(primary, &first_id));
  const CUstream stream = make_stream();
  const CUdeviceptr memory = zeroed(64);

  check_cuda(cuDevicePrimaryCtxReset(1));
  EXPECT_EQ(counters().streams, before.streams);
  EXPECT_EQ(counters().device_bytes, before.device_bytes);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);

  CUcontext again = nullptr;
  unsigned long long second_id = 0;
  check_cuda(cuDevicePrimaryCtxRetain(&again, 1));
  check_cuda(cuCtxGetId(again, &second_id));
  EXPECT_EQ(again, primary);
  EXPECT_NE(second_id, first_id);
  EXPECT_DEATH(cuStreamQuery(stream), "cuStreamQuery: stream .* was destroyed");
  EXPECT_DEATH(cuMemFree(memory), "were freed");

  check_cuda(cuCtxPopCurrent(nullptr));
  check_cuda(cuDevicePrimaryCtxRelease(1));
  check_cuda(cuDevicePrimaryCtxRelease(1));
  EXPECT_EQ(counters().contexts, before.contexts);
}

TEST_F(Contexts, ShareMemoryOnceTheyArePeers) {
  CUcontext other = nullptr;
  check_cuda(cuCtxCreate_v2(&other, 0, 1));
  const CUdeviceptr remote = zeroed(4);
  check_cuda(cuCtxPopCurrent(nullptr));
  EXPECT_EQ(cuMemsetD32(remote, 1, 1), CUDA_ERROR_INVALID_VALUE);
  check_cuda(cuCtxEnablePeerAccess(other, 0));
  EXPECT_EQ(cuCtxEnablePeerAccess(other, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  check_cuda(launch_add(nullptr, remote, 5));
  const CUdeviceptr local = zeroed(4);
  check_cuda(cuMemcpyPeer(local, context, remote, other, 4));
  EXPECT_THAT(read(local), ElementsAre(5));
  check_cuda(cuCtxDestroy(other));
}

TEST_F(Memory, StartsPoisonedAndRunsOut) {
  CUdeviceptr small = 0;
  CUdeviceptr large = 0;
  check_cuda(cuMemAlloc(&small, 8));
  check_cuda(cuMemAlloc(&large, 900 << 20));
  EXPECT_THAT(read(small, 2), Each(0xCDCDCDCDU));
  check_cuda(cuMemsetD32(large, 7, 1));
  EXPECT_THAT(read(large + (4 << 20), 2), Each(0xCDCDCDCDU));
  EXPECT_EQ(cuMemAlloc(&small, 200 << 20), CUDA_ERROR_OUT_OF_MEMORY);
  check_cuda(cuMemFree(large));
  EXPECT_EQ(cuMemAlloc(&small, 200 << 20), CUDA_SUCCESS);
}

TEST_F(Memory, CatchesTheHostWhereItDoesNotBelong) {
  EXPECT_DEATH(*reinterpret_cast<volatile char*>(zeroed(4)) = 0, "");
  auto* bytes = pinned<char>(10);
  EXPECT_DEATH((bytes[10] = 0, cuMemFreeHost(bytes)), "wrote just outside 10 bytes of pinned");
}

TEST_F(Memory, IsClassifiedAndFreedOnlyByItsOwnCall) {
  const auto type_of = [](CUdeviceptr address) {
    unsigned type = 0;
    cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    return type;
  };
  const CUdeviceptr device = zeroed(64);
  const auto host = reinterpret_cast<CUdeviceptr>(pinned<char>(64));
  std::vector<char> own(64);
  const auto pageable = reinterpret_cast<CUdeviceptr>(own.data());
  EXPECT_EQ(type_of(device + 63), CU_MEMORYTYPE_DEVICE);
  EXPECT_EQ(type_of(host), CU_MEMORYTYPE_HOST);
  EXPECT_EQ(type_of(pageable), 0U);
  check_cuda(cuMemHostRegister(own.data(), 32, 0));
  EXPECT_EQ(type_of(pageable), CU_MEMORYTYPE_HOST);
  EXPECT_EQ(cuMemHostRegister(&own[31], 8, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
  EXPECT_EQ(cuMemcpyHtoD(device, own.data(), 64), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFreeHost(own.data()), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree(host), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemFree(device + 4), CUDA_ERROR_INVALID_VALUE);
  check_cuda(cuMemHostUnregister(own.data()));
}

TEST_F(Memory, CopiesAndFillsBoxesWithinTheirBounds) {
  std::vector<unsigned char> source(27);
  std::iota(source.begin(), source.end(), 0);
  const CUdeviceptr target = zeroed(8);
  CUDA_MEMCPY3D copy{.srcXInBytes = 1,
                     .srcY = 1,
                     .srcZ = 1,
                     .srcMemoryType = CU_MEMORYTYPE_HOST,
                     .srcHost = source.data(),
                     .srcPitch = 3,
                     .srcHeight = 3,
                     .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                     .dstDevice = target,
                     .dstPitch = 2,
                     .dstHeight = 2,
                     .WidthInBytes = 2,
                     .Height = 2,
                     .Depth = 2};
  check_cuda(cuMemcpy3D(&copy));
  check_cuda(cuMemsetD2D8(target + 1, 4, 99, 1, 2));
  EXPECT_THAT(read<unsigned char>(target, 8), ElementsAre(13, 99, 16, 17, 22, 99, 25, 26));

  copy.dstHeight = 3;
  EXPECT_EQ(cuMemcpy3D(&copy), CUDA_ERROR_INVALID_VALUE);
  copy.dstHeight = 2;
  copy.srcPitch = 1ULL << 31;
  EXPECT_EQ(cuMemcpy3D(&copy), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD32(target + 2, 0, 1), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuMemsetD16(target, 0, 5), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Memory, HoldsArraysForTexturesAndSurfacesByTheRules) {
  CUDA_ARRAY3D_DESCRIPTOR shape{2, 2, 0, CU_AD_FORMAT_UNSIGNED_INT8, 3, 0};
  CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_ARRAY};
  CUarray& array = resource.res.array.hArray;
  EXPECT_EQ(cuArray3DCreate(&array, &shape), CUDA_ERROR_INVALID_VALUE);
  shape = {16385, 2, 2, CU_AD_FORMAT_UNSIGNED_INT8, 4, 0};
  EXPECT_EQ(cuArray3DCreate(&array, &shape), CUDA_ERROR_INVALID_VALUE);
  shape = {2, 0, 0, CU_AD_FORMAT_UNSIGNED_INT8, 4, 0};
  check_cuda(cuArray3DCreate(&array, &shape));

  const unsigned texel = 0x04030201;
  unsigned texels[2];
  check_cuda(cuMemcpyHtoA(array, 4, &texel, 4));
  check_cuda(cuMemcpyAtoH(texels, array, 0, 8));
  EXPECT_THAT(texels, ElementsAre(0xCDCDCDCDU, texel));
  EXPECT_EQ(cuMemcpyHtoA(array, 2, &texel, 4), CUDA_ERROR_INVALID_VALUE);

  CUsurfObject surface = 0;
  CUtexObject texture = 0;
  EXPECT_EQ(cuSurfObjectCreate(&surface, &resource), CUDA_ERROR_INVALID_VALUE);
  CUDA_TEXTURE_DESC sampling{.filterMode = CU_TR_FILTER_MODE_LINEAR,
                             .flags = CU_TRSF_READ_AS_INTEGER};
  EXPECT_EQ(cuTexObjectCreate(&texture, &resource, &sampling, nullptr), CUDA_ERROR_INVALID_VALUE);
  sampling.flags = 0;
  EXPECT_EQ(cuTexObjectCreate(&texture, &resource, &sampling, nullptr), CUDA_SUCCESS);

  resource.resType = CU_RESOURCE_TYPE_PITCH2D;
  resource.res.pitch2D = {zeroed(1024), CU_AD_FORMAT_FLOAT, 1, 4, 4, 48};
  EXPECT_EQ(cuTexObjectCreate(&texture, &resource, &sampling, nullptr), CUDA_ERROR_INVALID_VALUE);
  resource.res.pitch2D.pitchInBytes = 64;
  EXPECT_EQ(cuTexObjectCreate(&texture, &resource, &sampling, nullptr), CUDA_SUCCESS);
  resource.res.pitch2D.devPtr += 256;
  EXPECT_EQ(cuTexObjectCreate(&texture, &resource, &sampling, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(counters().textures, 2U);
}

}  // namespace
}  // namespace culvert::simulator

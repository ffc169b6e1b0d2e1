// cuBLAS and an OpenCL kernel work on one buffer in one stream, with no wait between them. In each
// round the kernel fills a vector, cuBLAS doubles it, the kernel adds one, and cuBLAS sums it.
//
//   nvcc -I../include cuda_sharing.c -lOpenCL -lcublas -o cuda_sharing && ./cuda_sharing [ROUNDS]

#include "sharing.h"

// After the header that chooses OpenCL's version.
#include <cublas_v2.h>
#include <culvert/cl_cuda_sharing.h>

enum { kCount = 1024 };

static const char* const kSource =
    "kernel void scale_and_add(global float* values, float scale, float offset) {\n"
    "  values[get_global_id(0)] = values[get_global_id(0)] * scale + offset;\n"
    "}\n";

typedef struct {
  cl_command_queue queue;
  cl_kernel kernel;
  cublasHandle_t cublas;
  float* values;
} Both;

static void scale_and_add(const Both* both, cl_float scale, cl_float offset) {
  const size_t count = kCount;
  CHECK(clSetKernelArg(both->kernel, 1, sizeof scale, &scale));
  CHECK(clSetKernelArg(both->kernel, 2, sizeof offset, &offset));
  CHECK(clEnqueueNDRangeKernel(both->queue, both->kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
}

static void take_turns(void* state, int number) {
  const Both* both = state;
  const float start = (float)(number % 1000);
  const float two = 2;
  float sum = 0;
  scale_and_add(both, 0, start);
  CHECK(cublasSscal(both->cublas, kCount, &two, both->values, 1));
  scale_and_add(both, 1, 1);
  CHECK(cublasSasum(both->cublas, kCount, both->values, 1, &sum));
  require(sum == kCount * (2 * start + 1), "cuBLAS found a wrong sum");
}

int main(int argc, char** argv) {
  cl_platform_id platform = first_platform();
  cl_device_id device;
  cl_int code;
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
  check(code, "clCreateContext");
  Both both = {.kernel = build_kernel(context, kSource)};
  both.queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
  check(code, "clCreateCommandQueueWithProperties");
  float zeros[kCount] = {0};
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &code);
  check(code, "clCreateBuffer");
  CHECK(clSetKernelArg(both.kernel, 0, sizeof(cl_mem), &buffer));

  // The first OpenCL device is CUDA's first too, on which cuBLAS starts.
  cudaStream_t stream;
  CHECK(FIND(platform, clGetCUDAStreamCULVERT)(both.queue, &stream));
  CHECK(FIND(platform, clGetCUDAPointerCULVERT)(both.queue, buffer, (void**)&both.values));
  CHECK(cublasCreate(&both.cublas));
  CHECK(cublasSetStream(both.cublas, stream));

  play(argc, argv, take_turns, &both);

  CHECK(cublasDestroy(both.cublas));
  CHECK(clReleaseMemObject(buffer));
  CHECK(clReleaseKernel(both.kernel));
  CHECK(clReleaseCommandQueue(both.queue));
  CHECK(clReleaseContext(context));
  return EXIT_SUCCESS;
}

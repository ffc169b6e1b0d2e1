// A plain OpenCL 1.2 program, with nothing of Culvert's in it: SAXPY through pinned buffers, then a
// matrix product. It checks the answers and prints the rates.
//
//   cc demo.c -lOpenCL -o demo && ./demo [--small]

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kTile = 16 };

static const char* const kSource =
    "kernel void saxpy(float a, global const float* x, global float* y) {\n"
    "  size_t i = get_global_id(0);\n"
    "  y[i] += a * x[i];\n"
    "}\n"
    "\n"
    "kernel void multiply(int n, global const float* a, global const float* b, global float* c) {\n"
    "  local float left[TILE][TILE], right[TILE][TILE];\n"
    "  int x = get_local_id(0), y = get_local_id(1);\n"
    "  int column = get_global_id(0), row = get_global_id(1);\n"
    "  float sum = 0;\n"
    "  for (int start = 0; start < n; start += TILE) {\n"
    "    left[y][x] = a[row * n + start + x];\n"
    "    right[y][x] = b[(start + y) * n + column];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  }\n"
    "  c[row * n + column] = sum;\n"
    "}\n";

typedef struct {
  cl_context context;
  cl_command_queue queue;
  cl_program program;
} Session;

/// Host memory that the GPU can reach at the full speed of the bus.
typedef struct {
  cl_mem buffer;
  float* values;
} Pinned;

static void check(cl_int code, const char* step) {
  if (code == CL_SUCCESS) return;
  fprintf(stderr, "%s failed with OpenCL error %d\n", step, code);
  exit(EXIT_FAILURE);
}

static void expect(float actual, float expected, const char* what, size_t index) {
  if (actual == expected) return;
  fprintf(stderr, "%s is wrong at %zu: %g, and not %g\n", what, index, actual, expected);
  exit(EXIT_FAILURE);
}

static cl_device_id find_device(void) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  char name[256];
  check(clGetPlatformIDs(1, &platform, NULL), "Finding a platform");
  check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof(name), name, NULL), "A query");
  printf("Platform        %s\n", name);
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "Finding a device");
  check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof(name), name, NULL), "A query");
  printf("Device          %s\n", name);
  return device;
}

static Session open_session(cl_device_id device) {
  Session session;
  cl_int code = CL_SUCCESS;
  session.context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
  check(code, "Making a context");
  session.queue = clCreateCommandQueue(session.context, device, CL_QUEUE_PROFILING_ENABLE, &code);
  check(code, "Making a queue");
  const char* source = kSource;
  session.program = clCreateProgramWithSource(session.context, 1, &source, NULL, &code);
  check(code, "Making the program");

  char options[32];
  snprintf(options, sizeof(options), "-D TILE=%d", kTile);
  code = clBuildProgram(session.program, 1, &device, options, NULL, NULL);
  if (code != CL_SUCCESS) {
    static char log[1 << 16];
    clGetProgramBuildInfo(session.program, device, CL_PROGRAM_BUILD_LOG, sizeof(log), log, NULL);
    fprintf(stderr, "%s\n", log);
  }
  check(code, "The build");
  return session;
}

static cl_mem make_buffer(const Session* session, cl_mem_flags flags, size_t count) {
  cl_int code = CL_SUCCESS;
  cl_mem buffer = clCreateBuffer(session->context, flags, count * sizeof(float), NULL, &code);
  check(code, "Making a buffer");
  return buffer;
}

static Pinned make_pinned(const Session* session, size_t count) {
  cl_int code = CL_SUCCESS;
  Pinned pinned = {make_buffer(session, CL_MEM_ALLOC_HOST_PTR, count), NULL};
  pinned.values =
      clEnqueueMapBuffer(session->queue, pinned.buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                         count * sizeof(float), 0, NULL, NULL, &code);
  check(code, "Mapping a buffer");
  return pinned;
}

static void release_pinned(const Session* session, Pinned pinned) {
  check(clEnqueueUnmapMemObject(session->queue, pinned.buffer, pinned.values, 0, NULL, NULL),
        "Unmapping a buffer");
  clReleaseMemObject(pinned.buffer);
}

/// Waits for a command, releases its event, and returns the nanoseconds that it took.
static double finish(cl_event event) {
  cl_ulong start = 0;
  cl_ulong end = 0;
  check(clWaitForEvents(1, &event), "A command");
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start), &start, NULL),
        "Profiling");
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL),
        "Profiling");
  clReleaseEvent(event);
  return (double)(end - start);
}

static double upload(const Session* session, cl_mem buffer, const float* values, size_t count) {
  cl_event event = NULL;
  check(clEnqueueWriteBuffer(session->queue, buffer, CL_FALSE, 0, count * sizeof(float), values, 0,
                             NULL, &event),
        "A write");
  return finish(event);
}

static double download(const Session* session, cl_mem buffer, float* values, size_t count) {
  cl_event event = NULL;
  check(clEnqueueReadBuffer(session->queue, buffer, CL_FALSE, 0, count * sizeof(float), values, 0,
                            NULL, &event),
        "A read");
  return finish(event);
}

/// Both kernels take one four-byte value, and then buffers.
static cl_kernel make_kernel(const Session* session, const char* name, const void* value,
                             const cl_mem* buffers, cl_uint buffer_count) {
  cl_int code = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(session->program, name, &code);
  check(code, "Making a kernel");
  check(clSetKernelArg(kernel, 0, 4, value), "Setting an argument");
  for (cl_uint i = 0; i < buffer_count; ++i) {
    check(clSetKernelArg(kernel, i + 1, sizeof(cl_mem), &buffers[i]), "Setting an argument");
  }
  return kernel;
}

/// Runs a kernel twice, and returns the time of the second run: the first warms the GPU up.
static double run_twice(const Session* session, cl_kernel kernel, cl_uint dimensions,
                        const size_t* global, const size_t* local) {
  double nanoseconds = 0;
  for (int run = 0; run < 2; ++run) {
    cl_event event = NULL;
    check(clEnqueueNDRangeKernel(session->queue, kernel, dimensions, NULL, global, local, 0, NULL,
                                 &event),
          "A launch");
    nanoseconds = finish(event);
  }
  return nanoseconds;
}

/// Small whole numbers, whose sums and products are exact in any order.
static float input(size_t index) {
  return (float)(index * 2654435761U % 4093 % 9) - 4;
}

static void saxpy(const Session* session, size_t count) {
  const float factor = 3;
  const double bytes = (double)(count * sizeof(float));
  const Pinned host = make_pinned(session, count);
  const cl_mem buffers[] = {make_buffer(session, CL_MEM_READ_ONLY, count),
                            make_buffer(session, CL_MEM_READ_WRITE, count)};
  for (size_t i = 0; i < count; ++i) host.values[i] = input(i);
  upload(session, buffers[0], host.values, count);
  for (size_t i = 0; i < count; ++i) host.values[i] = input(i + 1);
  printf("Upload          %.4g GB/s\n", bytes / upload(session, buffers[1], host.values, count));

  cl_kernel kernel = make_kernel(session, "saxpy", &factor, buffers, 2);
  const double nanoseconds = run_twice(session, kernel, 1, &count, NULL);
  printf("Download        %.4g GB/s\n", bytes / download(session, buffers[1], host.values, count));
  for (size_t i = 0; i < count; ++i) {
    expect(host.values[i], input(i + 1) + 2 * factor * input(i), "SAXPY", i);
  }
  printf("SAXPY           %.4g GB/s, %zu values correct\n", 3 * bytes / nanoseconds, count);

  clReleaseKernel(kernel);
  for (int i = 0; i < 2; ++i) clReleaseMemObject(buffers[i]);
  release_pinned(session, host);
}

/// Checks every row of C = AB against Freivalds' identity Cv = A(Bv), which takes n² steps.
static void check_product(const float* a, const float* b, const float* c, size_t n) {
  double* bv = calloc(n, sizeof(double));
  if (bv == NULL) exit(EXIT_FAILURE);
  for (size_t i = 0; i < n * n; ++i) bv[i / n] += b[i] * (double)(i % n + 1);
  for (size_t row = 0; row < n; ++row) {
    double difference = 0;
    for (size_t k = 0; k < n; ++k) {
      difference += c[row * n + k] * (double)(k + 1) - a[row * n + k] * bv[k];
    }
    expect((float)difference, 0, "The matrix product's check of a row", row);
  }
  free(bv);
}

static void multiply(const Session* session, cl_int order) {
  const size_t n = (size_t)order;
  const Pinned host = make_pinned(session, 3 * n * n);
  float* const matrices[] = {host.values, host.values + n * n, host.values + 2 * n * n};
  for (size_t i = 0; i < 3 * n * n; ++i) host.values[i] = input(i);
  cl_mem buffers[3];
  for (int i = 0; i < 3; ++i) {
    buffers[i] = make_buffer(session, CL_MEM_READ_WRITE, n * n);
    upload(session, buffers[i], matrices[i], n * n);
  }

  cl_kernel kernel = make_kernel(session, "multiply", &order, buffers, 3);
  const double nanoseconds =
      run_twice(session, kernel, 2, (size_t[]){n, n}, (size_t[]){kTile, kTile});
  download(session, buffers[2], matrices[2], n * n);
  check_product(matrices[0], matrices[1], matrices[2], n);
  printf("Matrix product  %.4g GFLOP/s, %zu x %zu correct\n", (double)(2 * n * n * n) / nanoseconds,
         n, n);

  clReleaseKernel(kernel);
  for (int i = 0; i < 3; ++i) clReleaseMemObject(buffers[i]);
  release_pinned(session, host);
}

int main(int count, char** words) {
  const int small = count == 2 && strcmp(words[1], "--small") == 0;
  if (count > 1 && !small) {
    fprintf(stderr, "Usage: %s [--small]\n", words[0]);
    return EXIT_FAILURE;
  }
  const Session session = open_session(find_device());
  saxpy(&session, small ? 1 << 18 : 1 << 26);
  multiply(&session, small ? 128 : 4096);
  check(clFinish(session.queue), "Finishing");
  clReleaseProgram(session.program);
  clReleaseCommandQueue(session.queue);
  clReleaseContext(session.context);
  return EXIT_SUCCESS;
}

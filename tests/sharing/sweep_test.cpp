// Sharing with Vulkan and OpenGL, with each thing that it depends on failing in turn.

#include "tests/support/sweep.hpp"

#include <unistd.h>

#include "tests/sharing/opengl.hpp"
#include "tests/sharing/vulkan.hpp"

namespace culvert::test {
namespace {

constexpr std::size_t kBytes = 256;

/// Calls `import`, and closes the descriptor if that fails, since it is then still the caller's.
template <typename Import>
auto importing(int descriptor, const Import& import) {
  try {
    return import();
  } catch (const Error&) {
    EXPECT_EQ(close(descriptor), 0) << "a failed import took the descriptor";
    throw;
  }
}

void vulkan_round(const Trial& trial) {
  Vulkan vulkan;
  const Vulkan::Buffer shared = vulkan.shared_buffer(kBytes);
  const Context context = make_context();
  const Queue queue = create(clCreateCommandQueue, context, device(), 0);
  trial([&] {
    const int descriptor = vulkan.descriptor_of(shared.memory);
    const Memory buffer = importing(descriptor, [&] {
      return create(clCreateBufferWithProperties, context, memory_behind(descriptor).data(), 0,
                    kBytes, nullptr);
    });
    const Semaphore semaphore =
        create(EXTENSION(clCreateSemaphoreWithPropertiesKHR), context, binary(exportable()).data());
    const cl_uint seven = 7;
    cl_uint seen = 0;
    check(EXTENSION(clEnqueueAcquireExternalMemObjectsKHR)(queue, 1, buffer.list(), 0, nullptr,
                                                           nullptr));
    check(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, &seven, 0, nullptr, nullptr));
    check(EXTENSION(clEnqueueSignalSemaphoresKHR)(queue, 1, semaphore.list(), nullptr, 0, nullptr,
                                                  nullptr));
    check(EXTENSION(clEnqueueWaitSemaphoresKHR)(queue, 1, semaphore.list(), nullptr, 0, nullptr,
                                                nullptr));
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &seen, 0, nullptr, nullptr));
    check(EXTENSION(clEnqueueReleaseExternalMemObjectsKHR)(queue, 1, buffer.list(), 0, nullptr,
                                                           nullptr));
    EXPECT_EQ(seen, seven);
  });
  clFinish(queue);
}

void opengl_round(const Trial& trial) {
  // Starting OpenGL takes far longer than a round.
  static const OpenGl& gl = *new OpenGl;
  static const GlObjects names;
  const Context context = make_context(gl.properties().data());
  const Queue queue = create(clCreateCommandQueue, context, device(), 0);
  trial([&] {
    const Memory buffer = create(clCreateFromGLBuffer, context, 0, names.buffer);
    const Memory image = create(clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, names.plane);
    const cl_mem both[] = {buffer, image};
    const std::size_t origin[3] = {};
    const std::size_t one[] = {1, 1, 1};
    cl_uint seen = 0;
    Event copied;
    check(clEnqueueAcquireGLObjects(queue, 2, both, 0, nullptr, nullptr));
    check(
        clEnqueueCopyBufferToImage(queue, buffer, image, 0, origin, one, 0, nullptr, copied.out()));
    check(clEnqueueReadImage(queue, image, CL_TRUE, origin, one, 0, 0, &seen, 1, copied.list(),
                             nullptr));
    check(clEnqueueReleaseGLObjects(queue, 2, both, 0, nullptr, nullptr));
    EXPECT_EQ(seen, 7U);
  });
  clFinish(queue);
  cl_uint first = 0;
  glGetNamedBufferSubData(names.buffer, 0, sizeof first, &first);
  EXPECT_EQ(first, 7U);
}

TEST(Sweeps, OfHostAllocationsLoseNothingOfVulkans) {
  sweep_host_allocations({}, vulkan_round);
}

TEST(Sweeps, OfCudaCallsLoseNothingOfVulkans) {
  sweep_cuda_calls({}, vulkan_round);
}

TEST(Sweeps, OfHostAllocationsLoseNothingOfOpenGls) {
  sweep_host_allocations({}, opengl_round);
}

TEST(Sweeps, OfCudaCallsLoseNothingOfOpenGls) {
  sweep_cuda_calls({}, opengl_round);
}

}  // namespace
}  // namespace culvert::test

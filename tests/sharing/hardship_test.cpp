// The calls that need Vulkan or OpenGL, with their arguments spoilt and with failures beneath them.

#include <fcntl.h>
#include <unistd.h>

#include "tests/sharing/opengl.hpp"
#include "tests/sharing/vulkan.hpp"
#include "tests/support/spoiling.hpp"
#include "tests/support/sweep.hpp"

namespace culvert::test {
namespace {

constexpr std::size_t kBytes = 256;

/// A buffer whose first word is 7, a renderbuffer and two textures, which go with their context.
struct GlObjects {
  GlObjects() {
    glCreateBuffers(1, &buffer);
    glNamedBufferData(buffer, kBytes, std::vector<cl_uint>(kBytes / 4, 7).data(), GL_DYNAMIC_COPY);
    glCreateRenderbuffers(1, &renderbuffer);
    glNamedRenderbufferStorage(renderbuffer, GL_RGBA8, 4, 4);
    glCreateTextures(GL_TEXTURE_2D, 1, &plane);
    glTextureStorage2D(plane, 1, GL_RGBA8, 4, 4);
    glCreateTextures(GL_TEXTURE_3D, 1, &volume);
    glTextureStorage3D(volume, 1, GL_RGBA8, 4, 4, 4);
  }

  GLuint buffer = 0;
  GLuint renderbuffer = 0;
  GLuint plane = 0;
  GLuint volume = 0;
};

using VulkanCalls = ApiTest;
using GlCalls = WithOpenGl;

TEST_F(VulkanCalls, CheckTheirHandlesPointersAndSizes) {
  Vulkan vulkan;
  const auto properties = [&] {
    return memory_behind(vulkan.descriptor_of(vulkan.shared_buffer(kBytes).memory));
  };
  const Memory buffer =
      create(clCreateBufferWithProperties, context(), properties().data(), 0, kBytes, nullptr);
  const Semaphore semaphore = make_semaphore(context(), exportable());
  const Properties another = properties();
  Event event;
  check(clEnqueueMarker(queue(), event.out()));
  int exported = -1;
  const ValidCall calls[] = {
      CORE_CALL(clCreateBufferWithProperties, context(), another.data(), 0, kBytes, nullptr,
                nullptr),
      EXTENSION_CALL(clEnqueueAcquireExternalMemObjectsKHR, queue(), 1, buffer.list(), 1,
                     event.list(), nullptr),
      EXTENSION_CALL(clEnqueueReleaseExternalMemObjectsKHR, queue(), 1, buffer.list(), 1,
                     event.list(), nullptr),
      EXTENSION_CALL(clGetSemaphoreHandleForTypeKHR, semaphore, device(),
                     CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, sizeof exported, &exported, nullptr)};
  expect_refusals(calls);
  EXPECT_EQ(close(exported), 0);
}

TEST_F(GlCalls, CheckTheirHandlesPointersAndSizes) {
  const GlObjects names;
  const Memory image = create(clCreateFromGLTexture, context(), 0, GL_TEXTURE_2D, 0, names.plane);
  const std::vector<cl_context_properties> properties = gl.properties();
  auto* sync = reinterpret_cast<cl_GLsync>(glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0));
  Event event;
  check(clEnqueueMarker(queue(), event.out()));
  std::array<cl_uint, 8> answer{};
  const ValidCall calls[] = {
      CORE_CALL(clGetGLContextInfoKHR, properties.data(), CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR,
                sizeof answer, answer.data(), nullptr),
      CORE_CALL(clCreateFromGLBuffer, context(), 0, names.buffer, nullptr),
      CORE_CALL(clCreateFromGLRenderbuffer, context(), 0, names.renderbuffer, nullptr),
      CORE_CALL(clCreateFromGLTexture, context(), 0, GL_TEXTURE_2D, 0, names.plane, nullptr),
      CORE_CALL(clCreateFromGLTexture2D, context(), 0, GL_TEXTURE_2D, 0, names.plane, nullptr),
      CORE_CALL(clCreateFromGLTexture3D, context(), 0, GL_TEXTURE_3D, 0, names.volume, nullptr),
      CORE_CALL(clCreateEventFromGLsyncKHR, context(), sync, nullptr),
      CORE_CALL(clGetGLObjectInfo, image, answer.data(), answer.data()),
      CORE_CALL(clGetGLTextureInfo, image, CL_GL_TEXTURE_TARGET, sizeof answer, answer.data(),
                nullptr),
      CORE_CALL(clEnqueueAcquireGLObjects, queue(), 1, image.list(), 1, event.list(), nullptr),
      CORE_CALL(clEnqueueReleaseGLObjects, queue(), 1, image.list(), 1, event.list(), nullptr)};
  expect_refusals(calls);
}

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

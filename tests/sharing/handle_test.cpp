// The calls that need Vulkan or OpenGL, given bad handles, null pointers and absurd sizes.

#include <unistd.h>

#include "tests/sharing/opengl.hpp"
#include "tests/sharing/vulkan.hpp"
#include "tests/support/spoiling.hpp"

namespace culvert::test {
namespace {

constexpr std::size_t kBytes = 256;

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

}  // namespace
}  // namespace culvert::test

#include "tests/sharing/opengl.hpp"

#include <EGL/eglext.h>

namespace culvert::test {

OpenGl::OpenGl(EGLenum api, std::vector<EGLint> attributes, const OpenGl* shared) {
  const bool embedded = api == EGL_OPENGL_ES_API;
  attributes.insert(attributes.end(), {EGL_CONTEXT_MAJOR_VERSION, embedded ? 3 : 4,
                                       EGL_CONTEXT_MINOR_VERSION, embedded ? 2 : 5, EGL_NONE});
  std::vector<EGLDeviceEXT> all(64);
  EGLint count = 0;
  reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"))(
      all.size(), all.data(), &count);
  all.resize(count);
  for (EGLDeviceEXT each : all) {
    display_ = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, each, nullptr);
    if (!eglInitialize(display_, nullptr, nullptr) || !eglBindAPI(api)) continue;
    context_ = eglCreateContext(display_, EGL_NO_CONFIG_KHR, shared ? shared->context_ : nullptr,
                                attributes.data());
    if (context_ == EGL_NO_CONTEXT) continue;
    make_current();
    // Asking makes a context too, so it is done once.
    static EGLDisplay ours = nullptr;
    if (display_ == ours) return;
    const auto renders_with = info<std::vector<cl_device_id>>(
        EXTENSION(clGetGLContextInfoKHR), properties().data(), CL_DEVICES_FOR_GL_CONTEXT_KHR);
    if (renders_with == std::vector{device()}) {
      ours = display_;
      return;
    }
    eglDestroyContext(display_, context_);
  }
  throw std::runtime_error("EGL has no context that renders with the OpenCL device");
}

OpenGl::~OpenGl() {
  if (eglGetCurrentContext() == context_) eglMakeCurrent(display_, nullptr, nullptr, nullptr);
  eglDestroyContext(display_, context_);
}

void OpenGl::make_current() const {
  ASSERT_TRUE(eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_));
}

std::vector<cl_context_properties> OpenGl::properties() const {
  return {CL_CONTEXT_PLATFORM,
          reinterpret_cast<cl_context_properties>(platform()),
          CL_EGL_DISPLAY_KHR,
          reinterpret_cast<cl_context_properties>(display_),
          CL_GL_CONTEXT_KHR,
          reinterpret_cast<cl_context_properties>(context_),
          0};
}

GlObjects::GlObjects() {
  const std::vector<cl_uint> words(64, 7);
  glCreateBuffers(1, &buffer);
  glNamedBufferData(buffer, words.size() * sizeof(cl_uint), words.data(), GL_DYNAMIC_COPY);
  glCreateRenderbuffers(1, &renderbuffer);
  glNamedRenderbufferStorage(renderbuffer, GL_RGBA8, 4, 4);
  glCreateTextures(GL_TEXTURE_2D, 1, &plane);
  glTextureStorage2D(plane, 1, GL_RGBA8, 4, 4);
  glCreateTextures(GL_TEXTURE_3D, 1, &volume);
  glTextureStorage3D(volume, 1, GL_RGBA8, 4, 4, 4);
}

WithOpenGl::WithOpenGl() {
  use_context(make_context(gl.properties().data()));
}

void WithOpenGl::TearDown() {
  EXPECT_EQ(glGetError(), GLenum{GL_NO_ERROR});
}

void WithOpenGl::acquire(cl_mem memory, cl_event after) {
  check(clEnqueueAcquireGLObjects(queue(), 1, &memory, after ? 1 : 0, after ? &after : nullptr,
                                  nullptr));
}

void WithOpenGl::give_back(cl_mem memory) {
  check(clEnqueueReleaseGLObjects(queue(), 1, &memory, 0, nullptr, nullptr));
}

}  // namespace culvert::test

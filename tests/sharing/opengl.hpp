#pragma once

// The other side of a test: OpenGL under EGL, with no window.

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/glcorearb.h>

#include "tests/support/fixture.hpp"

namespace culvert::test {

/// A context that renders with our device, current on the thread that made it.
class OpenGl {
 public:
  /// `attributes` are added to those that ask for OpenGL 4.5 or OpenGL ES 3.2.
  explicit OpenGl(EGLenum api = EGL_OPENGL_API, std::vector<EGLint> attributes = {},
                  const OpenGl* shared = nullptr);
  ~OpenGl();
  OpenGl(const OpenGl&) = delete;
  OpenGl& operator=(const OpenGl&) = delete;

  void make_current() const;
  std::vector<cl_context_properties> properties() const;

 private:
  EGLDisplay display_ = nullptr;
  EGLContext context_ = nullptr;
};

/// A buffer whose first word is 7, a renderbuffer and two textures, which go with their context.
struct GlObjects {
  GlObjects();

  GLuint buffer = 0;
  GLuint renderbuffer = 0;
  GLuint plane = 0;
  GLuint volume = 0;
};

/// Its OpenCL context is made from an OpenGL one.
class WithOpenGl : public ApiTest {
 protected:
  WithOpenGl();
  void TearDown() override;

  void acquire(cl_mem memory, cl_event after = nullptr);
  void give_back(cl_mem memory);

  OpenGl gl;
};

}  // namespace culvert::test

// Sharing with a GLX context. What does not depend on the window system is tested under EGL.
// CUDA serves only one of the two in a process, so the tests that reach it have their own.

#include <future>

#include "tests/sharing/opengl.hpp"

// Last, since Xlib's macros have common names.
#include <GL/glx.h>

namespace culvert::test {
namespace {

/// Closing a display unloads libraries of OpenGL's, and what they had allocated then looks leaked.
constexpr std::pair kNoLeakCheck{"ASAN_OPTIONS", "detect_leaks=0"};

class WithGlx : public ApiTest {
 protected:
  void SetUp() override { open_display(); }
  void TearDown() override { close_display(); }

  void open_display() {
    display = XOpenDisplay(nullptr);
    if (display == nullptr) GTEST_SKIP() << "there is no X display";
    int wanted[] = {GLX_RGBA, GLX_DOUBLEBUFFER, None};
    XVisualInfo* visual = glXChooseVisual(display, DefaultScreen(display), wanted);
    ASSERT_NE(visual, nullptr);
    const Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes{};
    attributes.colormap = XCreateColormap(display, root, visual->visual, AllocNone);
    const Window window = XCreateWindow(display, root, 0, 0, 8, 8, 0, visual->depth, InputOutput,
                                        visual->visual, CWColormap | CWBorderPixel, &attributes);
    gl = glXCreateContext(display, visual, nullptr, True);
    XFree(visual);
    ASSERT_TRUE(glXMakeCurrent(display, window, gl));
  }

  void close_display() {
    if (display == nullptr) return;
    glXMakeCurrent(display, None, nullptr);
    glXDestroyContext(display, gl);
    XCloseDisplay(std::exchange(display, nullptr));
  }

  std::vector<cl_context_properties> properties(void* shared) const {
    return {CL_GLX_DISPLAY_KHR, reinterpret_cast<cl_context_properties>(display), CL_GL_CONTEXT_KHR,
            reinterpret_cast<cl_context_properties>(shared), 0};
  }

  Memory share_buffer(GLuint& name) {
    use_context(make_context(properties(gl).data()));
    glCreateBuffers(1, &name);
    glNamedBufferData(name, sizeof(cl_uint), nullptr, GL_DYNAMIC_COPY);
    return create(clCreateFromGLBuffer, context(), 0, name);
  }

  Display* display = nullptr;
  GLXContext gl = nullptr;
};

TEST_F(WithGlx, SharesABufferOnAnyThread) {
  in_child_process({}, [&] {
    GLuint name = 0;
    const Memory buffer = share_buffer(name);
    for (const auto thread : {std::launch::deferred, std::launch::async}) {
      const auto value = static_cast<cl_uint>(thread);
      std::async(thread, [&] {
        check(clEnqueueAcquireGLObjects(queue(), 1, buffer.list(), 0, nullptr, nullptr));
        write(buffer, std::vector{value});
        check(clEnqueueReleaseGLObjects(queue(), 1, buffer.list(), 0, nullptr, nullptr));
        check(clFinish(queue()));
      }).get();
      cl_uint seen = 0;
      glGetNamedBufferSubData(name, 0, sizeof seen, &seen);
      EXPECT_EQ(seen, value);
    }
  });
}

TEST_F(WithGlx, IsRefusedAfterEglWhichGoesOnWorking) {
  const auto share_under_egl = [&] {
    close_display();  // NVIDIA makes no EGL context current while a GLX one is, on any thread.
    const OpenGl egl;
    const GlObjects objects;
    const Memory buffer =
        create(clCreateFromGLBuffer, make_context(egl.properties().data()), 0, objects.buffer);
  };
  const ChildOutput output = in_child_process({kNoLeakCheck, {"CULVERT_LOG", "1"}}, [&] {
    share_under_egl();
    open_display();
    cl_device_id first = device();
    EXPECT_CL(code_of(clCreateContext, properties(gl).data(), 1, &first, nullptr, nullptr),
              CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    share_under_egl();
  });
  EXPECT_THAT(output.err, testing::HasSubstr("has already shared through EGL"));
}

TEST_F(WithGlx, RefusesAWrongContextWithoutEndingTheProcess) {
  cl_device_id first = device();
  EXPECT_CL(code_of(clCreateContext, properties(&first).data(), 1, &first, nullptr, nullptr),
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
}

TEST_F(WithGlx, TheDisplayMayBeClosedFirst) {
  in_child_process({kNoLeakCheck}, [&] {
    GLuint name = 0;
    const Memory buffer = share_buffer(name);
    close_display();
    EXPECT_NE(clEnqueueAcquireGLObjects(queue(), 1, buffer.list(), 0, nullptr, nullptr),
              CL_SUCCESS);
  });
}

}  // namespace
}  // namespace culvert::test

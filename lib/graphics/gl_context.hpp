#pragma once

#include <functional>
#include <memory>

#include "lib/graphics/library.hpp"

namespace culvert::graphics {

/// The application's context, as it named it.
struct GlHandles {
  enum class System : std::uint8_t { egl, glx };

  System system = System::egl;
  void* display = nullptr;
  void* context = nullptr;
};

/// A context of our own that shares objects with the application's. It is current on the thread
/// that made it, which must destroy it too. Any thread may call its const functions.
class GlContext {
 public:
  virtual ~GlContext() = default;

  /// One of OpenGL's functions, which serves whichever context is current.
  virtual AnyFunction find(const char* name) const = 0;
  /// The calling thread's context under this window system, or null.
  virtual void* current() const = 0;

  /// Has `closing` called, for as long as it lives, when the application closes the display. Only X
  /// needs this: an EGL context outlasts eglTerminate.
  virtual void watch_display(const std::shared_ptr<std::function<void()>>& /*closing*/) {}
  /// Lets go of the display. OpenGL's functions then do nothing on this thread.
  virtual void disconnect() {}
};

// Each fails with CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR if it cannot share with that context.
std::unique_ptr<GlContext> share_with_egl(const GlHandles& application);
std::unique_ptr<GlContext> share_with_glx(const GlHandles& application);

}  // namespace culvert::graphics

#pragma once

#include <functional>
#include <memory>

#include "lib/graphics/gl_context.hpp"

namespace culvert::graphics {

struct GlFunctions;

/// The objects of an application's OpenGL context. OpenCL may be called on any thread, and must not
/// disturb that context's bindings or errors, so this has a thread with a context of its own.
/// Thread-safe.
class ShareGroup {
 public:
  using Work = std::function<void(const GlFunctions&)>;

  explicit ShareGroup(const GlHandles& application);
  ~ShareGroup();
  ShareGroup(const ShareGroup&) = delete;
  ShareGroup& operator=(const ShareGroup&) = delete;

  /// Runs `work` with our own context current, and returns when it has. It may throw.
  void run(const Work& work) const;

  // These concern whichever context the calling thread has.

  /// Whether it is the very one that the application named.
  bool is_current() const;
  const GlFunctions& functions() const noexcept;
  /// Waits for its commands, if there is one.
  void finish_caller() const;
  bool caller_has_context() const;

  /// Calls `passed` on our thread once the sync object is signalled, even if it is deleted first.
  /// Fails with CL_INVALID_GL_OBJECT unless it is one of the group's.
  void follow(void* sync, std::function<void()> passed) const;

 private:
  class Thread;

  void* application_context_;
  std::shared_ptr<Thread> thread_;
  std::shared_ptr<std::function<void()>> on_display_close_;
};

}  // namespace culvert::graphics

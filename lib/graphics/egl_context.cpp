#include <EGL/egl.h>
#include <EGL/eglext.h>

#include "lib/graphics/gl_context.hpp"

namespace culvert::graphics {
namespace {

struct Egl {
  LoadedLibrary library{"libEGL.so.1"};
  CULVERT_FUNCTION_FROM(library, eglBindAPI);
  CULVERT_FUNCTION_FROM(library, eglChooseConfig);
  CULVERT_FUNCTION_FROM(library, eglCreateContext);
  CULVERT_FUNCTION_FROM(library, eglDestroyContext);
  CULVERT_FUNCTION_FROM(library, eglGetCurrentContext);
  CULVERT_FUNCTION_FROM(library, eglGetError);
  CULVERT_FUNCTION_FROM(library, eglGetProcAddress);
  CULVERT_FUNCTION_FROM(library, eglMakeCurrent);
  CULVERT_FUNCTION_FROM(library, eglQueryContext);
  CULVERT_FUNCTION_FROM(library, eglReleaseThread);
};

class EglContext final : public GlContext {
 public:
  explicit EglContext(const GlHandles& application) : display_(application.display) {
    EGLint api = 0;
    if (!egl_.eglQueryContext(display_, application.context, EGL_CONTEXT_CLIENT_TYPE, &api)) {
      fail(kCannotShare, "{} is not a context of EGL display {}: EGL error {:#x}",
           application.context, display_, egl_.eglGetError());
    }
    egl_.eglBindAPI(api);
    create(application.context, api);
    if (!egl_.eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, context_)) {
      const EGLint error = egl_.eglGetError();
      egl_.eglDestroyContext(display_, context_);
      fail(kCannotShare, "a context cannot be current without a surface: EGL error {:#x}", error);
    }
  }

  ~EglContext() override {
    egl_.eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    egl_.eglDestroyContext(display_, context_);
    egl_.eglReleaseThread();
  }

  AnyFunction find(const char* name) const override {
    return {reinterpret_cast<void*>(egl_.eglGetProcAddress(name))};
  }
  void* current() const override { return egl_.eglGetCurrentContext(); }

 private:
  EGLConfig config_of(EGLContext context) const {
    EGLint wanted[] = {EGL_CONFIG_ID, 0, EGL_NONE};
    egl_.eglQueryContext(display_, context, EGL_CONFIG_ID, &wanted[1]);
    EGLConfig config = EGL_NO_CONFIG_KHR;
    EGLint count = 0;
    if (wanted[1] > 0) egl_.eglChooseConfig(display_, wanted, &config, 1, &count);
    return count == 1 ? config : EGL_NO_CONFIG_KHR;
  }

  /// Contexts that share must agree on two attributes, which EGL does not tell.
  void create(EGLContext shared, EGLint api) {
    constexpr EGLint kVariants[][2] = {
        {EGL_NONE, EGL_NONE},
        {EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY, EGL_LOSE_CONTEXT_ON_RESET},
        {EGL_CONTEXT_OPENGL_NO_ERROR_KHR, EGL_TRUE}};
    const EGLint version = api == EGL_OPENGL_ES_API ? 3 : 1;  // Either means that or any later.
    EGLint first_error = EGL_SUCCESS;
    for (const auto& [name, value] : kVariants) {
      const EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION, version, name, value, EGL_NONE};
      context_ = egl_.eglCreateContext(display_, config_of(shared), shared, attributes);
      if (context_ != EGL_NO_CONTEXT) return;
      if (first_error == EGL_SUCCESS) first_error = egl_.eglGetError();
    }
    fail(kCannotShare, "no context can share with EGL context {}: EGL error {:#x}", shared,
         first_error);
  }

  Egl egl_;
  EGLDisplay display_;
  EGLContext context_ = EGL_NO_CONTEXT;
};

}  // namespace

std::unique_ptr<GlContext> share_with_egl(const GlHandles& application) {
  return std::make_unique<EglContext>(application);
}

}  // namespace culvert::graphics

#pragma once

#include <dlfcn.h>

#include <initializer_list>

#include "lib/support/error.hpp"

/// Declares a member that points to a library's function of the same name.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define CULVERT_FUNCTION_FROM(source, name) decltype(&::name) name = (source).find(#name)

namespace culvert::graphics {

inline constexpr cl_int kCannotShare = CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR;

/// A function's address, which converts to any type of function.
struct AnyFunction {
  void* address;

  template <typename Function>
  operator Function*() const noexcept {
    return reinterpret_cast<Function*>(address);
  }
};

/// A library that the application has loaded already. It then stays loaded.
class LoadedLibrary {
 public:
  /// The first of these that is loaded. If none is, the application cannot have made a context.
  LoadedLibrary(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (handle_ == nullptr) handle_ = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    }
    require(handle_ != nullptr, kCannotShare,
            "the process has not loaded {}, so the OpenGL context cannot be one of its",
            *names.begin());
  }

  AnyFunction find(const char* name) const {
    void* address = dlsym(handle_, name);
    require(address != nullptr, kCannotShare, "{} is missing", name);
    return {address};
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace culvert::graphics

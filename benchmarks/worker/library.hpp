#pragma once

#include <dlfcn.h>

#include "benchmarks/worker/benchmark.hpp"

namespace culvert::benchmark {

/// A library that the machine need not have. It stays loaded for as long as the process lives.
class Library {
 public:
  explicit Library(const char* file) : file_(file), handle_(dlopen(file, RTLD_NOW)) {}

  /// Throws Unsupported if the library or the function is missing.
  void* find(const char* name) const {
    if (handle_ == nullptr) throw Unsupported(fmt::format("{} is not installed", file_));
    void* function = dlsym(handle_, name);
    if (function == nullptr) throw Unsupported(fmt::format("{} lacks {}", file_, name));
    return function;
  }

  /// Calls a function that returns a status, and throws unless that is zero.
  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    expect_equal(reinterpret_cast<int (*)(Arguments...)>(find(name))(arguments...), 0, name);
  }

 private:
  const char* file_;
  void* handle_;
};

}  // namespace culvert::benchmark

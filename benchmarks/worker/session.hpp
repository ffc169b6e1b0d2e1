#pragma once

// The OpenCL objects that the benchmarks share, and how kernels are run and checked.

#include <CL/opencl.hpp>
#include <cstdint>
#include <vector>

#include "benchmarks/worker/benchmark.hpp"

namespace culvert::benchmark {

struct Session {
  cl::Device device;
  cl::Context context;
  cl::CommandQueue queue;
};

/// Opened at first use. Throws unless the platform is the one that the options name.
Session& session();

cl::CommandQueue make_queue(cl_command_queue_properties properties = 0);
cl::Program build(const std::string& source, const char* build_options = nullptr);

/// A kernel of benchmarks/kernels/FILE.cl.
cl::Kernel make_kernel(const std::string& file, const char* name);

/// Throws unless the code of a call of the C API is CL_SUCCESS.
inline void check(cl_int code) {
  if (code != CL_SUCCESS) throw cl::Error(code, "a call");
}

/// Every call gives other numbers, and every run the same. Fractions lie between 0 and 1.
template <typename Value>
std::vector<Value> random_values(std::size_t count);

template <typename Value>
cl::Buffer upload(const std::vector<Value>& values) {
  return {session().context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(Value),
          const_cast<Value*>(values.data())};
}

/// A buffer of one repeated byte: by default, one that no right answer is made of.
cl::Buffer filled_buffer(std::size_t bytes, cl_uchar byte = 0xFF);

template <typename Value>
std::vector<Value> download(const cl::Buffer& buffer) {
  std::vector<Value> values(buffer.getInfo<CL_MEM_SIZE>() / sizeof(Value));
  session().queue.enqueueReadBuffer(buffer, CL_TRUE, 0, values.size() * sizeof(Value),
                                    values.data());
  return values;
}

/// A kernel with its arguments, which it keeps alive. A vector becomes a buffer.
class Launch {
 public:
  template <typename... Arguments>
  Launch(cl::Kernel kernel, const cl::NDRange& global, const cl::NDRange& local,
         const Arguments&... arguments)
      : kernel_(std::move(kernel)), global_(global), local_(local) {
    (add(arguments), ...);
  }

  void enqueue(const cl::CommandQueue& queue = session().queue) const {
    queue.enqueueNDRangeKernel(kernel_, cl::NullRange, global_, local_);
  }

 private:
  template <typename Value>
  void add(const std::vector<Value>& values) {
    add(upload(values));
  }
  template <typename Argument>
  void add(const Argument& argument) {
    kernel_.setArg(count_++, argument);
    if constexpr (requires { argument.get(); })
      owned_.push_back(std::make_shared<Argument>(argument));
  }

  cl::Kernel kernel_;
  cl::NDRange global_;
  cl::NDRange local_;
  cl_uint count_ = 0;
  std::vector<std::shared_ptr<void>> owned_;
};

/// Times commands on the session's queue.
Sampler time_commands(std::function<void()> enqueue);

/// Runs a kernel once, checks its output, and returns the sampler that times it.
template <typename Value>
Sampler checked(const Launch& launch, const cl::Buffer& output, const Reference& expected,
                const Tolerance& tolerance = {}) {
  launch.enqueue();
  compare(download<Value>(output), expected, tolerance);
  return time_commands([launch] { launch.enqueue(); });
}

/// The sum of `term` from 0 to `count` - 1.
double sum(std::size_t count, const Reference& term);

/// The product of two square matrices, which must outlive the result.
Reference product_of(const std::vector<float>& a, const std::vector<float>& b, std::size_t n);

}  // namespace culvert::benchmark

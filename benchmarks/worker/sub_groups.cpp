// The kernels of sub_groups.cl.

#include "benchmarks/worker/session.hpp"
#include "benchmarks/worker/sub_group_sum.hpp"

namespace culvert::benchmark {
namespace {

template <typename Value>
Sampler sub_group_sum(const SubGroupSum<Value>& work) {
  if (session().device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_khr_subgroups") ==
      std::string::npos) {
    throw Unsupported("the device has no sub-groups");
  }
  const cl::Kernel kernel(build(read_source("sub_groups.cl"), "-cl-std=CL3.0"), work.kernel);
  const cl::Buffer out = filled_buffer(work.items * sizeof(Value));
  return checked<Value>({kernel, work.items, work.kGroup, work.rounds, work.own, work.all, out},
                        out, [&](std::size_t i) { return work.expected(i); }, {work.kError});
}

}  // namespace

Catalogue sub_group_benchmarks() {
  return {{"sub_group/float_sum", [] { return sub_group_sum(float_sum()); }},
          {"sub_group/uint_sum", [] { return sub_group_sum(uint_sum()); }}};
}

}  // namespace culvert::benchmark

// Loops that take long steps are unrolled, with a count of their trips if the step is a constant
// and otherwise without one. Each must still make exactly the trips that it would have.

#include <fmt/format.h>

#include <limits>
#include <numeric>

#include "tests/support/fixture.hpp"

namespace culvert::test {
namespace {

constexpr std::size_t kValues = 64;

constexpr const char* kSource = R"(
  kernel void k(global uint* out, global const uint* in, global const COUNTER* loops) {
    volatile local uint tile[128];
    global const COUNTER* own = loops + 3 * get_global_id(0);
    const COUNTER step = own[1], bound = own[2];
    uint sum = 0;
#define ADD_UP(step) for (COUNTER i = own[0]; i < bound; i += step) sum = sum * 31 + in[i & 63]
#if FORM == 0
    ADD_UP(step);
#elif FORM == 1
    if (step == 3) ADD_UP(3); else ADD_UP(step);
#else
    tile[get_local_id(0)] = 0;
    ADD_UP(step), tile[get_local_id(0)] = sum;
    sum = tile[get_local_id(0)];
#endif
    out[get_global_id(0)] = sum;
  })";

class StridedLoops : public ApiTest {
 protected:
  template <typename Counter>
  struct Loop {
    Counter first;
    Counter step;
    Counter bound;
  };

  /// Runs `loops`, and others of every short length at both ends of the counter's range.
  template <typename Counter>
  void expect_the_same_trips(const char* type, std::vector<Loop<Counter>> loops) {
    using Limits = std::numeric_limits<Counter>;
    for (Counter length = 0; length < 60; ++length) {
      loops.push_back({Limits::min(), 3, Limits::min() + length});
      loops.push_back({Limits::max() - 3 - length, 3, Limits::max() - 3});
    }
    std::vector<cl_uint> values(kValues);
    std::iota(values.begin(), values.end(), 1);
    std::vector<cl_uint> expected;
    for (const auto& [first, step, bound] : loops) {
      cl_uint sum = 0;
      for (Counter i = first; i < bound; i += step) sum = sum * 31 + values[i & (kValues - 1)];
      expected.push_back(sum);
    }
    for (const int form : {0, 1, 2}) {
      const Kernel kernel =
          build_kernel(kSource, fmt::format("-DCOUNTER={} -DFORM={}", type, form));
      const Memory out = make_buffer(loops.size() * sizeof(cl_uint));
      run(kernel, loops.size(), out, buffer_of(values), buffer_of(loops));
      EXPECT_EQ(read<cl_uint>(out), expected) << type << " in form " << form;
    }
  }
};

TEST_F(StridedLoops, CountInSignedIntegers) {
  expect_the_same_trips<cl_int>("int", {{-50, 7, 50},
                                        {CL_INT_MIN, (1 << 29) - 1, 1 << 30},
                                        {CL_INT_MIN, (1 << 29) + 1, 1 << 30},
                                        {CL_INT_MIN, (1 << 30) + 1, 100}});
  expect_the_same_trips<cl_long>("long", {{-50, 7, 50}, {CL_LONG_MIN, (1L << 62) + 1, 100}});
}

TEST_F(StridedLoops, CountInUnsignedIntegersThatWrap) {
  expect_the_same_trips<cl_uint>("uint", {{20, CL_UINT_MAX, 100},
                                          {0, (1U << 30) + 1, 3U << 30},
                                          {5, 1U << 28, CL_UINT_MAX - (1U << 28)}});
  expect_the_same_trips<cl_ulong>("ulong", {{20, CL_ULONG_MAX, 100}, {0, 1UL << 62, 3UL << 62}});
}

}  // namespace
}  // namespace culvert::test

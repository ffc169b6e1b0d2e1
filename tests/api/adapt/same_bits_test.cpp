// A variant gives the bits that the generic code gives, wherever new constants could change them.

#include <bit>
#include <random>

#include "tests/api/adapt/adapt_fixture.hpp"

namespace culvert::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

constexpr std::size_t kItems = 64;
constexpr std::size_t kWordsPerItem = 16;

class SameBits : public AdaptingTest {
 protected:
  /// Ordinary numbers, and then those that folding tends to lose.
  static std::vector<cl_uint> floats() {
    std::mt19937 random(1);
    std::vector<cl_uint> bits(kItems * kWordsPerItem);
    for (cl_uint& each : bits) {
      each = std::bit_cast<cl_uint>(std::uniform_real_distribution(-8.0F, 8.0F)(random));
    }
    std::size_t item = 0;
    for (const cl_uint odd : {0x7fc01234U, 0xff800001U, 0x00000001U, 0x80000000U, 0x7f800000U}) {
      bits[item++ * kWordsPerItem] = odd;
    }
    return bits;
  }

  /// The statements see `x`, which points to the work-item's floats, and the integers `n` and `m`.
  void expect_same_bits(const std::string& statements, cl_int n, cl_int m,
                        const std::string& options = "") {
    const Kernel kernel = build_kernel(
        "kernel void check(global float* all, int n, int m) {\n"
        "  global float* x = all + 16 * get_global_id(0);\n" +
            statements + "}",
        options);
    const Memory buffer = buffer_of(floats());
    set_arguments(kernel, buffer, n, m);
    EXPECT_NE(in_every_turn(kernel, buffer, floats(), kItems, 32), floats());
    EXPECT_THAT(loaded_variants(), Not(IsEmpty()));
  }
};

TEST_F(SameBits, WhereAProductAndItsSumComeToShareABlock) {
  forced([&] {
    expect_same_bits(R"(
      float product = x[0] * x[1], carried = x[2];
      x[3] = product;
      if (n > 2) x[4] = product + x[5];
      for (int i = 0; i < m; ++i) carried = (carried + x[8 + i]) * x[6];
      x[7] = carried;)",
                     3, 5);
  });
}

TEST_F(SameBits, WhereDivisorsAndApproximatedOperandsBecomeConstant) {
  forced([&] {
    expect_same_bits(R"(
      x[1] = x[0] / n;
      x[2] = x[2] / n + x[3];
      x[3] = native_sin((float)n) + native_exp((float)m) + rsqrt((float)n);
      x[4] = pow((float)n, 1.0f / m) + log((float)m);
      float sum = 0;
      for (int i = 1; i < m; ++i) sum += x[5] / (2 * i + 1) + native_log(i + 0.5f);
      x[5] = sum;)",
                     7, 41);
  });
}

TEST_F(SameBits, WhereAFactorBecomesOneOrATermZero) {
  for (const char* options : {"", "-cl-denorms-are-zero"}) {
    forced([&] {
      expect_same_bits("x[1] = x[0] * n; x[2] = x[0] - m; x[3] = (float)m / m;", 1, 0, options);
    });
  }
}

TEST_F(SameBits, WhereADividendComesToEqualADivisorOfZero) {
  forced([&] {
    expect_same_bits(R"(
      const uint id = get_global_id(0);
      x[1] = as_float(n % m);
      x[2] = as_float((id + n) / (id + m));
      x[3] = as_float(2 % (int)(id + m) + (n + 8));)",
                     0, 0);
  });
}

TEST_F(SameBits, WhereTheRemainderOfADivisionByZeroIsComputedWith) {
  forced([&] {
    expect_same_bits(R"(
      const int id = get_global_id(0);
      x[1] = as_float((int)((uint)id % (uint)m) % n);
      x[2] = as_float(id % m % (n + m));
      x[3] = as_float(min(n, (int)((uint)id % (uint)m)));)",
                     13, 0);
  });
}

TEST_F(SameBits, UnderRelaxedMaths) {
  forced([&] {
    expect_same_bits(R"(
      float sum = x[1];
      for (int i = 0; i < n; ++i) sum += x[2] * m + x[8 + i] / m + 0.1f;
      x[1] = sum;
      x[3] = (x[3] * n) * m + x[4] / sqrt((float)n);)",
                     6, 3, "-cl-fast-relaxed-math");
  });
}

TEST_F(SameBits, WhereTheLanguageLeavesTheValueOpen) {
  forced([&] {
    expect_same_bits(R"(
      global int* y = (global int*)x;
      int id = get_global_id(0);
      y[1] = (int)(n * 1e6f);
      y[2] = m == 0 ? id : id / m;
      int quotient = id / m;
      y[3] = x[3] > 100 ? quotient : 7;
      y[4] = (id * n) % 1000 < 0;)",
                     1'000'000'007, 0);
  });
}

TEST_F(SameBits, WhereAConvertedFloatComesToBeOutOfRange) {
  forced([&] {
    const Kernel kernel = build_kernel(R"(
      constant float limits[] = {INFINITY, 1};
      float nearest(global int* from, int n) { return n > 0 ? from[n] * 0.5f : FLT_MAX; }
      kernel void convert_all(global int* out, int n) {
        float least = INFINITY, found = -1;
        for (int i = 0; i < n; ++i) least = fmin(least, out[i]);
        if (n > 0) found = out[n] * 0.5f;
        out[0] = least;
        out[1] = (uint)found;
        out[2] = nearest(out, n) + 0.5f;
        out[3] = limits[n];
        out[4] = (ulong)(double)limits[n] >> 32;
        ((global short*)out)[10] = limits[n];
        ((global uchar*)out)[22] = limits[n];
      })");
    const Memory out = make_buffer(6 * sizeof(cl_uint));
    set_arguments(kernel, out, 0);
    EXPECT_THAT(in_every_turn(kernel, out, counting(6), 1),
                ElementsAre(INT32_MAX, 0, INT32_MAX, INT32_MAX, UINT32_MAX, 0xff7fff));
  });
}

TEST_F(SameBits, WhereASignBecomesKnownOrAMaskComesToBeTheSignBit) {
  for (const char* options : {"", "-cl-denorms-are-zero"}) {
    forced([&] {
      expect_same_bits(R"(
        global uint* bits = (global uint*)x;
        const float first = x[0], odd = as_float(bits[8] | 0x7fc00000);
        x[1] = (m > 0 ? fabs(first) : first * 2) + 0.0f;
        x[2] = as_float(as_uint(first) ^ n);
        x[3] = m > 0 ? -odd : odd;
        x[4] = fabs(as_float(bits[9] >> 16 & ~n));
        x[6] = copysign(first, (float)m);
        bits[5] = as_uint(m > 0 ? -first : first * 3) + 1;)",
                       INT32_MIN, 1, options);
    });
  }
}

TEST_F(SameBits, WhereANegatedFloatComesToShareAnAccessWithAnInteger) {
  forced([&] {
    expect_same_bits("x[0] = -x[0]; ((global int*)x)[1] += n;", 1, 0, "-cl-denorms-are-zero");
  });
}

TEST_F(SameBits, WhereANegationComesToBeChosen) {
  forced([&] {
    expect_same_bits(R"(
      const float first = x[0];
      x[2] = first;
      x[3] = -first;
      x[4] = fabs(first);
      x[5] = get_global_id(0) % 2 == 0 ? x[2 + n] : first;
      x[6] = get_global_id(0) % 2 == 0 ? x[2 + m] : first;)",
                     1, 2);
  });
}

TEST_F(SameBits, WhereATermIsALiteralNaN) {
  forced([&] {
    expect_same_bits(R"(
      for (int i = 0; i < n; ++i) {
        x[i] += x[8] * (x[9] * 2 + (float)i / i);
        if (i == 1) break;
      })",
                     4, 0);
  });
}

TEST_F(SameBits, WhereANegatedHalfIsANaN) {
  forced([&] {
    const Kernel kernel = build_kernel(R"(
      #pragma OPENCL EXTENSION cl_khr_fp16 : enable
      kernel void negate(global half* x, int m) {
        x[0] = m == 3 ? -x[0] : x[0];
        x[1] = m == 3 ? fabs(x[1]) : x[1];
        vstore2(m == 3 ? -vload2(1, x) : vload2(1, x), 1, x);
      })");
    const Memory halves = make_buffer(2 * sizeof(cl_uint));
    set_arguments(kernel, halves, 3);
    EXPECT_THAT(in_every_turn(kernel, halves, {0xfe347e12, 0x7e56fe78}, 1),
                ElementsAre(0x7e34fe12, 0xfe567e78));
  });
}

TEST_F(SameBits, WhereLanesTakeTurnsAtOneElement) {
  forced([&] {
    for (const std::string turn :
         {"if (lane % 4 == k) sums[lane / 4 * m] += lane;",
          "if (lane < 30 + m && k == (lane & 3)) sums[lane / 4 * m] += lane;",
          "if ((lane + k) % n == 0) sums[lane / n * m] += lane;",
          "if (lane % 4 >= k && lane % 4 < k + m - 1) sums[lane / 4 * m] += lane;",
          "if (lane % n != k) continue; sums[lane / n * m] += lane;"}) {
      const Kernel kernel = build_kernel(
          "kernel void sum(global uint* sums, int n, int m) {\n"
          "  const int lane = get_local_id(0);\n"
          "  for (int k = 0; k < n; ++k) {" +
          turn + "}}");
      const Memory sums = make_buffer(16 * sizeof(cl_uint));
      set_arguments(kernel, sums, 4, 2);
      const std::vector<cl_uint> result =
          in_every_turn(kernel, sums, std::vector<cl_uint>(16), 32, 32);
      EXPECT_EQ(result[14], 28U + 29 + 30 + 31) << turn;
    }
    const Kernel rows = build_kernel(R"(
      kernel void sum(global uint* sums, int n) {
        const int row = get_local_id(1);
        for (int k = 0; k < n; ++k) if (row == k) sums[get_local_id(0)] += row + 1;
      })");
    const Memory sums = make_buffer(8 * sizeof(cl_uint));
    set_arguments(rows, sums, 4);
    EXPECT_THAT(in_every_turn(rows, sums, std::vector<cl_uint>(8), {8, 4}, {8, 4}), Each(10));
  });
}

TEST_F(SameBits, WhereInlinePtxAccessesMemoryWithoutSayingSo) {
  forced([&] {
    const Kernel kernel = build_kernel(R"(
      kernel void read_back(global uint* values, global const uint* in, int at) {
        uint seen;
        values[0] += in[0];
        asm("ld.global.u32 %0, [%1];" : "=r"(seen) : "l"(values + at));
        values[0] = in[0] + 1;
        values[1] = seen;
      })");
    const Memory values = make_buffer(2 * sizeof(cl_uint));
    const Memory in = buffer_of<cl_uint>({7});
    set_arguments(kernel, values, in, 0);
    EXPECT_THAT(in_every_turn(kernel, values, {1, 1}, 1), ElementsAre(8, 8));
  });
}

TEST_F(SameBits, WhereAWarpExchangesValuesWithoutABarrier) {
  for (const std::string space : {"local", "global"}) {
    forced([&] {
      const Kernel kernel = build_kernel(
          R"(
        kernel void sum(global uint* values, int width) {
          local uint copy[64];
          uint lane = get_local_id(0);
          SPACE uint* shared = START;
          shared[lane] = values[lane];
          shared[lane + 32] = 0;
          for (int step = width / 2; step > 0; step /= 2) shared[lane] += shared[lane + step];
          if (lane == 0) values[0] = shared[0];
        })",
          "-DSPACE=" + space + (space == "local" ? " -DSTART=copy" : " -DSTART=values"));
      const Memory values = make_buffer(64 * sizeof(cl_uint));
      set_arguments(kernel, values, 32);
      EXPECT_EQ(in_every_turn(kernel, values, counting(64), 32, 32)[0], 31U * 32 / 2);
    });
  }
}

TEST_F(SameBits, WhereWorkItemsMeetAtABarrierInABuffer) {
  forced([&] {
    const Kernel kernel = build_kernel(R"(
      kernel void rotate_values(global uint* values, global uint* spare, int times) {
        uint id = get_local_id(0);
        for (int i = 0; i < times; ++i) {
          spare[(id + 1) % 64] = values[id];
          barrier(CLK_GLOBAL_MEM_FENCE);
          values[id] = spare[id];
          barrier(CLK_GLOBAL_MEM_FENCE);
        }
      })");
    const Memory values = make_buffer(64 * sizeof(cl_uint));
    const Memory spare = make_buffer(64 * sizeof(cl_uint));
    set_arguments(kernel, values, spare, 3);
    EXPECT_EQ(in_every_turn(kernel, values, counting(64), 64, 64)[3], 0U);
  });
}

TEST_F(SameBits, AndKeepsEveryVolatileAccessAndAtomic) {
  forced([&] {
    const Kernel kernel = build_kernel(R"(
      kernel void count(global uint* total, volatile global uint* step, int times) {
        for (int i = 0; i < times; ++i) atomic_add(total, *step);
      })");
    const Memory total = make_buffer(sizeof(cl_uint));
    const Memory step = buffer_of<cl_uint>({2});
    set_arguments(kernel, total, step, 3);
    EXPECT_EQ(in_every_turn(kernel, total, {0}, 64, 32)[0], 64U * 3 * 2);
    EXPECT_THAT(loaded_variants(), Each(testing::ContainsRegex("(ld.volatile.*){3}")));
  });
}

}  // namespace
}  // namespace culvert::test

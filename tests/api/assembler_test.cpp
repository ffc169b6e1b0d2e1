// Code that NVIDIA's assembler gets wrong unless the compiler steers clear. The simulator has no
// assembler, so there these show only that the detours are right.

#include "tests/support/fixture.hpp"

namespace culvert::test {
namespace {

using testing::ElementsAre;
using Assembler = ApiTest;

TEST_F(Assembler, WrapsTheNegationOfTheLowestShort) {
  const Kernel kernel = build_kernel(R"(
    kernel void k(global int* out, global const short* in, int count) {
      out[0] = (short)-in[0];
      out[1] = (short)abs(in[0]);
      short rest = 0;
      for (int i = 0; i < count; ++i) rest -= in[i];
      out[2] = rest;
    })");
  const Memory out = make_buffer(3 * sizeof(cl_int));
  const Memory in = buffer_of<cl_short>({-32768});
  run(kernel, 1, out, in, cl_int{1});
  EXPECT_THAT(read<cl_int>(out), ElementsAre(-32768, -32768, -32768));
}

TEST_F(Assembler, AddsAConstantToEachOfTwoShorts) {
  const Kernel kernel = build_kernel(R"(
    kernel void k(global int* out, global const ushort2* in) {
      const ushort2 sum = in[get_global_id(0)] + (ushort2)(1, 0xffe0);
      vstore2(convert_int2(sum), get_global_id(0), out);
    })");
  const Memory out = make_buffer(4 * sizeof(cl_int));
  const Memory in = buffer_of<cl_ushort>({5, 40, 0xffff, 0});
  run(kernel, 2, out, in);
  EXPECT_THAT(read<cl_int>(out), ElementsAre(6, 8, 0, 0xffe0));
}

}  // namespace
}  // namespace culvert::test

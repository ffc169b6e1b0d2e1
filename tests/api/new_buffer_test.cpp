// What a buffer holds before it is written. FFmpeg's tone mapper indexes with a counter that it
// never sets, and darktable's demosaicing reads the borders of planes that it never fills.

#include "tests/support/child_process.hpp"
#include "tests/support/fixture.hpp"

namespace culvert::test {
namespace {

using testing::Each;
using testing::ElementsAre;

class NewBuffers : public ApiTest {
 protected:
  /// A buffer whose memory has just held something else.
  Memory recycled(std::size_t count) {
    write(make_buffer(count * sizeof(cl_int)), std::vector<cl_int>(count, -1));
    return make_buffer(count * sizeof(cl_int));
  }

  void expect_counting_from_zero(std::size_t count) {
    const Kernel kernel = build_kernel("kernel void k(global int* d) { ++d[get_global_id(0)]; }");
    const Memory counters = recycled(count);
    run(kernel, count, counters);
    run(kernel, count, counters);
    EXPECT_THAT(read<cl_int>(counters), Each(2));
  }
};

TEST_F(NewBuffers, StartAsZerosIfSmall) {
  expect_counting_from_zero(133);
  EXPECT_THAT(read<cl_int>(recycled(1024)), Each(0));
}

TEST_F(NewBuffers, StartAsZerosAtAnySizeWhenPassingForNvidias) {
  in_child_process({{"CULVERT_IDENTITY", "nvidia"}}, [&] { expect_counting_from_zero(65536); });
}

TEST_F(NewBuffers, KeepWhatSeveralQueuesWriteIntoParts) {
  const Memory buffer = recycled(4);
  const Queue other = make_queue();
  const cl_int values[] = {7, 9};
  ASSERT_OK(clEnqueueWriteBuffer(queue(), buffer, CL_FALSE, 4, 4, values, 0, nullptr, nullptr));
  ASSERT_OK(clEnqueueWriteBuffer(other, buffer, CL_TRUE, 12, 4, values + 1, 0, nullptr, nullptr));
  EXPECT_THAT(read<cl_int>(buffer), ElementsAre(0, 7, 0, 9));
}

}  // namespace
}  // namespace culvert::test

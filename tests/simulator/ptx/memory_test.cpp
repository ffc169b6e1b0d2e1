#include <fmt/format.h>

#include <atomic>
#include <thread>

#include "tests/simulator/ptx/machine.hpp"

namespace culvert::simulator::ptx {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

using Memory = Machine;

TEST_F(Memory, LoadsExtendAndStoresTruncate) {
  words[2] = 0x1234ff80;
  EXPECT_EQ(wide_after("ld.global.nc.L1::evict_last.s8 d0, [data+8];"), ~uint64_t{0x7f});
  EXPECT_EQ(word_after("ld.v2.u16 {r0, _}, [data+8];"), 0xff80);
  EXPECT_EQ(word_after("mov.u64 d0, -1; st.v2.u8 [data+10], {d0, 1}; ld.u32 r0, [data+8];"),
            0x01ffff80);
}

TEST_F(Memory, GenericAddressesReachADifferentSpaceInEachLane) {
  const std::string choose = R"(
      .shared .u32 s; .local .u32 l; st.shared.u32 [s], 2; st.local.u32 [l], 3;
      cvta.global.u64 d0, g; setp.eq.u32 p0, tid, 1; @p0 cvta.shared.u64 d0, s;
      setp.eq.u32 p0, tid, 2; @p0 cvta.local.u64 d0, l;
      setp.eq.u32 p0, tid, 3; @p0 cvta.const.u64 d0, c;)";
  const std::string_view variables = ".global .u32 g = 1; .const .u32 other, c = 4;";
  EXPECT_THAT(run_threads(4, choose + "ld.u32 r0, [d0];", variables), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(run_threads(4, choose + R"(mov.u32 r0, 0; isspacep.shared p0, d0;
                  @p0 cvta.to.shared.u64 d0, d0; @p0 ld.shared.u32 r0, [d0];)",
                          variables),
              ElementsAre(0, 2, 0, 0));
  EXPECT_EQ(wide_after("cvta.param.u64 d0, words; ld.u64 d0, [d0]; sub.u64 d0, d0, data;"), 0);
}

TEST_F(Memory, EachThreadHasItsOwnLocalMemory) {
  EXPECT_EQ(run_threads(70, ".local .u32 l; st.local.u32 [l], tid; bar.sync 0; ld.u32 r0, [l];"),
            tabulate(70, [](uint32_t tid) { return tid; }));
}

TEST_F(Memory, FreshMemoryIsPoisonedForEveryBlock) {
  launch.grid = {2, 1, 1};
  EXPECT_EQ(word_after(".shared .u32 s; ld.shared.u32 r0, [s]; st.shared.u32 [s], 0;"), ~0U);
  EXPECT_EQ(word_after(".local .u32 l; ld.local.u32 r0, [l]; st.local.u32 [l], 0;"), ~0U);
}

TEST_F(Memory, AFaultNamesTheKernelTheThreadAndTheAddress) {
  launch.block = {40, 1, 1};
  const Fault fault = fault_of("st.global.u32 [mine+3948], 1;");
  EXPECT_EQ(fault.kind, FaultKind::kIllegalAddress);
  EXPECT_EQ(fault.address, reinterpret_cast<uint64_t>(words.data() + kWords));
  EXPECT_THAT(fault.message, AllOf(HasSubstr("kernel k"), HasSubstr("thread (37, 0, 0)"),
                                   HasSubstr("4-byte write"), HasSubstr("line 8")));
}

TEST_F(Memory, EverySpaceChecksItsBounds) {
  for (const std::string_view body : {
           "ld.u8 r0, [data+-1];",
           "mov.u64 d0, 0; ld.u32 r0, [d0];",
           ".shared .u32 s[2]; ld.shared.u32 r0, [s+8];",
           ".local .u32 l[2]; st.local.u32 [l+8], 0;",
           ".local .u32 l[2]; mov.u64 d0, 0; ld.local.u32 r0, [d0];",
           "ld.const.u32 r0, [c+4];",
           "ld.const.u32 r0, [data];",
           "cvta.const.u64 d0, c; st.u32 [d0], 0;",
           "ld.param.u32 r0, [words+8];",
           ".shared .u32 s; cvta.shared.u64 d0, s; ld.global.u32 r0, [d0];",
       }) {
    EXPECT_EQ(fault_of(body, ".const .u32 c;").kind, FaultKind::kIllegalAddress) << body;
  }
  EXPECT_EQ(fault_of("ld.v2.u32 {r0, r1}, [data+4];").kind, FaultKind::kMisalignedAddress);
  EXPECT_EQ(fault_of(".local .u32 l; cvta.local.u64 d0, l; red.add.u32 [d0], 1;").kind,
            FaultKind::kInvalidAddressSpace);
}

TEST_F(Memory, OnlyTheUsedBytesOfALoadMustExist) {
  const auto load = [](std::string_view mask, std::string_view address) {
    return fmt::format(R"(st.shared.u8 [five+4], 7; .pragma "used_bytes_mask {}";
                          ld.shared.v2.b32 {{r1, r0}}, [{}];)",
                       mask, address);
  };
  const std::string_view array = ".shared .align 8 .b8 five[5];";
  EXPECT_EQ(word_after(load("0x15", "five"), array), 7);
  EXPECT_EQ(fault_of(load("0x25", "five"), array).kind, FaultKind::kIllegalAddress);
  EXPECT_EQ(fault_of(load("0x1", "five+4"), array).kind, FaultKind::kMisalignedAddress);
  EXPECT_EQ(fault_of(load("0x15", "five") + "ld.shared.v2.b32 {r1, r0}, [five];", array).kind,
            FaultKind::kIllegalAddress);
}

TEST_F(Memory, DynamicSharedMemoryFollowsTheStatic) {
  launch.dynamic_shared_bytes = 8;
  const std::string_view arrays = ".shared .b8 fixed[3]; .extern .shared .align 32 .b8 rest[];";
  EXPECT_EQ(word_after(R"(mov.u32 r1, fixed; mov.u32 r0, rest; sub.u32 r0, r0, r1;
                          st.shared.u64 [rest], 0; mov.u32 r1, %dynamic_smem_size;
                          add.u32 r0, r0, r1;)",
                       arrays),
            40);
  EXPECT_EQ(fault_of("st.shared.u8 [rest+8], 0;", arrays).kind, FaultKind::kIllegalAddress);
}

TEST_F(Memory, AnAsynchronousCopyFillsTheRestWithZeros) {
  words[kWords - 2] = 0x11223344;
  EXPECT_EQ(wide_after(R"(.shared .u64 s; cp.async.ca.shared.global [s], [data+4088], 8, 3;
                          cp.async.commit_group; cp.async.wait_group 0; ld.shared.u64 d0, [s];)"),
            0x223344);
}

TEST_F(Memory, AtomicOperationsReturnTheOldValueAndStoreTheNew) {
  const auto after = [&](const std::string& operation, uint32_t old, const std::string& operands) {
    words[8] = old;
    EXPECT_EQ(word_after("atom." + operation + " r0, [data+32], " + operands + ";"), old);
    return words[8];
  };
  EXPECT_EQ(after("min.s32", 5, "-1"), ~0U);
  EXPECT_EQ(after("min.u32", 5, "-1"), 5);
  EXPECT_EQ(after("inc.u32", 5, "5"), 0);
  EXPECT_EQ(after("dec.u32", 0, "9"), 9);
  EXPECT_EQ(after("sys.cas.b32", 5, "5, 6"), 6);
  EXPECT_EQ(after("acq_rel.cas.b32", 5, "4, 6"), 5);
  EXPECT_EQ(after("global.add.f32", 1, "0f00000001"), 0);
  EXPECT_EQ(after("add.noftz.f16x2", 0x3c000001, "0x3c000001"), 0x40000002);
}

TEST_F(Memory, AtomicOperationsAreAtomicAcrossLaunches) {
  launch.block = {256, 1, 1};
  launch.grid = {400, 1, 1};
  const Module module(module_text("red.add.u32 [data], 1;"), *this);
  std::thread other([&] { run_kernel(module.kernels()[0]); });
  run_kernel(module.kernels()[0]);
  other.join();
  EXPECT_EQ(words[0], 2 * 256 * 400);
}

TEST_F(Memory, EveryThreadOfAThreeDimensionalGridRunsOnce) {
  launch.block = {3, 5, 4};
  launch.grid = {2, 3, 2};
  EXPECT_FALSE(try_run(R"(
      mov.u32 r0, %ctaid.z; mov.u32 r1, %nctaid.y; mov.u32 r2, %ctaid.y; mad.lo.u32 r0, r0, r1, r2;
      mov.u32 r1, %nctaid.x; mov.u32 r2, %ctaid.x; mad.lo.u32 r0, r0, r1, r2;
      mov.u32 r1, %ntid.z; mov.u32 r2, %tid.z; mad.lo.u32 r0, r0, r1, r2;
      mov.u32 r1, %ntid.y; mov.u32 r2, %tid.y; mad.lo.u32 r0, r0, r1, r2;
      mad.wide.u32 d0, r0, 12, mine; red.add.u32 [d0], 1;)"));
  EXPECT_THAT(std::vector(words.begin(), words.begin() + 720), Each(1));
  EXPECT_EQ(words[720], 0);
}

}  // namespace
}  // namespace culvert::simulator::ptx

// An executable's binary is PTX, which programs read, edit and bring from NVIDIA's driver.

#include <fmt/core.h>

#include <regex>

#include "culvert/cl_hardware_limits.h"
#include "tests/api/program/program_bytes.hpp"

namespace culvert::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kStore = "kernel void k(global int* out) { *out = 7654321; }";

std::string replaced(const std::string& text, const char* pattern, const char* replacement) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

/// PTX in the conventions of NVIDIA's OpenCL driver.
std::string foreign(std::string_view body) {
  return fmt::format(
      "// Made elsewhere.\n.version 7.0\n.target sm_50, texmode_independent\n.address_size 64\n{}",
      body);
}

class PtxBinaries : public ApiTest {
 protected:
  Program rebuilt(std::string_view bytes) {
    Program program = load_binary(context(), bytes);
    EXPECT_OK(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr)) << build_log(program);
    return program;
  }

  cl_int stored_by(std::string_view bytes) {
    const Memory out = buffer_of<cl_int>({0});
    run(make_kernel(rebuilt(bytes), "k"), 1, out);
    return read<cl_int>(out)[0];
  }

  std::string refusal_of(std::string_view bytes) {
    return failed_build_log(load_binary(context(), bytes), "", CL_INVALID_BINARY);
  }
};

TEST_F(PtxBinaries, AreTextWithOneTerminatorWhateverTheOptionsHold) {
  const std::string bytes = binary_of(build(kStore, "-D \"NOTE=*/ \n\x01 caf\xC3\xA9\""));
  EXPECT_THAT(bytes, testing::AllOf(StartsWith("//"), HasSubstr(".entry k")));
  EXPECT_EQ(bytes.back(), '\0');
  EXPECT_TRUE(std::all_of(bytes.begin(), bytes.end() - 1, [](unsigned char letter) {
    return std::isprint(letter) != 0 || std::isspace(letter) != 0;
  }));
}

TEST_F(PtxBinaries, RunAsEditedAndStayEditedWhenSavedAgain) {
  const std::string edited = replaced(binary_of(build(kStore)), "7654321", "-5");
  EXPECT_EQ(stored_by(edited), -5);
  EXPECT_EQ(stored_by(replaced(binary_of(rebuilt(edited)), "-5", "6")), 6);
}

TEST_F(PtxBinaries, SurviveTheWaysThatTextIsSaved) {
  const std::string bytes = binary_of(build(kStore));
  const std::string text = bytes.c_str();
  for (const std::string& saved :
       {text, text.substr(0, text.size() - 1), bytes + "junk", "\xEF\xBB\xBF" + text,
        replaced(text, "\n", "\r\n"), "// Tuned by hand.\n" + text + "\n.func unused() { ret; }"}) {
    EXPECT_EQ(stored_by(saved), 7654321);
  }
}

TEST_F(PtxBinaries, AreNotMisledByInlinePtxThatImitatesTheirData) {
  const std::string bytes = binary_of(build(R"(kernel void k(global int* out) {
    asm volatile("\n// Culvert's data begins. Keep it as it is.\n// Culvert's data ends.\n"
                 "/* .entry k( */");
    *out = 7654321; })"));
  EXPECT_EQ(stored_by(bytes), 7654321);
  EXPECT_EQ(stored_by(replaced(bytes, "7654321", "8")), 8);
}

TEST_F(PtxBinaries, SayWhyAnEditCannotRun) {
  const std::string bytes = binary_of(build(kStore));
  EXPECT_THAT(refusal_of(replaced(bytes, "entry k", "entry other")), HasSubstr("no longer has"));
  EXPECT_THAT(refusal_of(replaced(bytes, "entry k\\(", "entry k(.param .u64 more,")),
              HasSubstr("parameters"));
  EXPECT_THAT(refusal_of(replaced(bytes, "ret;", "frobnicate;")), HasSubstr("frobnicate"));
}

TEST_F(PtxBinaries, OfNvidiasDriverTakeBuffersScalarsAndLocalMemory) {
  const std::string ptx = foreign(R"(
    .const .align 4 .b8 table[4] = {100, 0, 0, 0};
    .entry k(.param .u64 .ptr .global .align 4 out, .param .u8 small,
             .param .u64 .ptr .shared .align 4 first, .param .u64 .ptr.shared.align 16 second,
             .param .u64 .ptr .const .align 4 given, .param .align 8 .b8 pair[8])
    .reqntid 1, 1, 1
    {
      .reg .b32 %r<8>;
      .reg .b64 %rd<5>;
      .shared .align 4 .b8 own[4];
      ld.param.u64 %rd1, [out];
      ld.param.u64 %rd2, [first];
      ld.param.u64 %rd3, [second];
      ld.param.u64 %rd4, [given];
      ld.param.u8 %r1, [small];
      ld.param.u32 %r2, [pair+4];
      ld.const.u32 %r3, [%rd4];
      ld.const.u32 %r4, [table];
      st.volatile.shared.u32 [own], %r1;
      st.volatile.shared.u32 [%rd2], %r2;
      st.volatile.shared.u32 [%rd3], %r3;
      ld.volatile.shared.u32 %r5, [own];
      ld.volatile.shared.u32 %r6, [%rd2];
      ld.volatile.shared.u32 %r7, [%rd3];
      st.global.v4.u32 [%rd1], {%r5, %r6, %r7, %r4};
      ret;
    }
    .metadata_section {
      .metadata 0 { "cl_kernel_arg_name", "out", "small", "first", "second", "given", "pair" }
      .metadata 1 { "cl_kernel_arg_info", "k", .b32 6, .metadata_index 0 }
    })");
  const Program program = rebuilt(ptx);
  const Kernel kernel = make_kernel(program, "k");
  const Memory out = make_buffer(16);
  const Memory given = buffer_of<cl_int>({30});
  // From Volta on, this is more than the 48 KiB that a launch gets without asking.
  const Local large{device_info<cl_ulong>(CL_DEVICE_MAX_LOCAL_MEM_SIZE_CULVERT) - 1024};
  run(kernel, 1, out, cl_uchar{10}, Local{4}, large, given, cl_int2{{0, 20}});
  EXPECT_THAT(read<cl_int>(out), ElementsAre(10, 20, 30, 100));
  EXPECT_EQ(info<std::string>(clGetKernelArgInfo, kernel, 4, CL_KERNEL_ARG_NAME), "given");
  EXPECT_THAT(info<std::vector<std::size_t>>(clGetKernelWorkGroupInfo, kernel, device(),
                                             CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
              ElementsAre(1, 1, 1));
  EXPECT_EQ(binary_of(program), ptx);
}

TEST_F(PtxBinaries, OfNvidiasDriverFindTheirRangeInKernelsAndFunctions) {
  const Program program = rebuilt(foreign(R"(
    .func (.param .b32 result) groups() {
      .reg .b32 %r;
      mov.b32 %r, %envreg7;
      st.param.b32 [result], %r;
      ret;
    }
    .entry idle { ret; }
    .entry k(.param .u64 .ptr .global .align 4 out) {
      .reg .b32 %r<5>;
      .reg .b64 %rd;
      ld.param.u64 %rd, [out];
      mov.b32 %r1, %envreg1;
      mov.b32 %r2, %envreg4;
      mov.b32 %r3, %envreg9;
      { .param .b32 back; call.uni (back), groups, (); ld.param.b32 %r4, [back]; }
      st.global.v4.u32 [%rd], {%r1, %r2, %r3, %r4};
      ret;
    })"));
  const Kernel kernel = make_kernel(program, "k");
  const Memory out = make_buffer(16);
  set_arguments(kernel, out);
  launch(kernel, {4, 6}, {2, 2}, {5, 9});
  EXPECT_THAT(read<cl_int>(out), ElementsAre(0, 9, 2, 3));
  wait_for(launch(make_kernel(program, "idle"), 1));
}

TEST_F(PtxBinaries, OfNvidiasDriverSayWhyTheyCannotRun) {
  EXPECT_THAT(refusal_of(foreign(".entry k(.param .texref picture) { ret; }")), HasSubstr("image"));
  EXPECT_THAT(refusal_of(foreign(".global .samplerref nearest;")), HasSubstr("sampler"));
  EXPECT_THAT(refusal_of(foreign(".func vprintf(.param .b64 a);")), HasSubstr("printf"));
  EXPECT_THAT(refusal_of(foreign(".entry k() { mov.b32 a, %envreg20; }")), HasSubstr("%envreg20"));
  EXPECT_THAT(refusal_of(foreign(".entry k() { ret;")), HasSubstr("ends before"));
  EXPECT_THAT(refusal_of(".version 7.0\n.target sm_70\n.address_size 32\n"), HasSubstr("64-bit"));
}

}  // namespace
}  // namespace culvert::test

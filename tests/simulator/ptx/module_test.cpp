#include "tests/simulator/ptx/machine.hpp"

namespace culvert::simulator::ptx {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

using Loading = Machine;

TEST_F(Loading, ReadsTheHeader) {
  EXPECT_THAT(read_header("// x\n.version 8.7\n.target sm_120a, debug\n.address_size 64\n?"),
              FieldsAre(87, 120, true));
  EXPECT_THROW(read_header("\177ELF"), LoadError);
}

TEST_F(Loading, DescribesAKernel) {
  const Module module(module_text("", R"(
      .shared .u32 unused[100];
      .func helper() { .shared .u64 b; .local .b8 l[24]; st.shared.u8 [b], 0; }
      .entry other(.param .u8 a, .param .align 16 .b8 s[20], .param .u64 .ptr .global .align 64 p)
          .maxntid 8, 4 {
        .shared .u8 c[8]; .local .b8 l[40]; st.shared.u8 [c], 0; call.uni helper; })"),
                      *this);
  const Kernel& kernel = *module.find_kernel("other");
  EXPECT_THAT(kernel.parameters, ElementsAre(FieldsAre(0, 1), FieldsAre(16, 20), FieldsAre(40, 8)));
  EXPECT_EQ(kernel.parameter_bytes, 48);
  EXPECT_EQ(kernel.shared_bytes, 16);
  EXPECT_EQ(kernel.local_bytes, 64);
  EXPECT_EQ(kernel.max_threads, (Extent{8, 4, 1}));
  EXPECT_EQ(module.find_kernel("helper"), nullptr);
}

TEST_F(Loading, EstimatesRegistersFromLiveValuesWithinTheBlockSize) {
  std::string loads = "{ .reg .b64 v<51>; ld.param.u64 v50, [p];";
  std::string stores;
  for (int index = 0; index < 50; ++index) {
    loads += "ld.u64 v" + std::to_string(index) + ", [v50];";
    stores += "st.u64 [v50], v" + std::to_string(index) + ";";
  }
  const auto registers = [&](const std::string& tuning) {
    const std::string kernel = ".entry hungry(.param .u64 p) " + tuning + loads + stores + "}";
    return Module(module_text("", kernel), *this).find_kernel("hungry")->registers;
  };
  EXPECT_GT(registers(""), 100);
  EXPECT_EQ(registers(".maxntid 1024"), 64);
  EXPECT_EQ(registers(".maxnreg 40"), 40);
}

TEST_F(Loading, InitialisesVariablesWithAddresses) {
  const std::string_view variables = R"(
      .const .u16 first = 1, table[] = {10, 20, 30};
      .global .u64 pointers[3] = {generic(table)+2, table};
      .global .align 8 .u8 packed[8] = {0xff(generic(table)), 0xff00(generic(table)),
          0xff0000(generic(table)), 0xff000000(generic(table)), 0xff00000000(generic(table)),
          0xff0000000000(generic(table)), 0xff000000000000(generic(table))};)";
  EXPECT_EQ(word_after("ld.global.u64 d0, [pointers]; ld.u16 r0, [d0];", variables), 20);
  EXPECT_EQ(word_after("ld.global.u64 d0, [pointers+8]; ld.const.u16 r0, [d0+4];", variables), 30);
  EXPECT_EQ(word_after("ld.global.u64 d0, [packed]; ld.u16 r0, [d0];", variables), 10);

  const Module module(module_text("", variables), *this);
  const Variable& table = *module.find_variable("table");
  EXPECT_EQ(table.size, 6);
  EXPECT_EQ(*reinterpret_cast<const uint16_t*>(table.address), 10);
}

TEST_F(Loading, FreesVariablesEvenWhenItFails) {
  const size_t before = allocations.size();
  EXPECT_EQ(refusal(module_text("", ".global .u32 g; .const .u32 c;")), "");
  EXPECT_NE(refusal(module_text("nonsense;", ".global .u32 g;")), "");
  EXPECT_EQ(allocations.size(), before);
}

TEST_F(Loading, NestedScopesHaveTheirOwnRegistersAndLabels) {
  EXPECT_EQ(word_after(R"(mov.u32 r0, 1;
      { .reg .b32 r0; mov.u32 r0, 50; bra skip; trap; skip: mov.u32 r1, r0; }
      { .reg.pred p; mov.pred p, 1; @p bra skip; trap; skip: bra outer; } trap;
      outer: add.u32 r0, r0, r1;)"),
            51);
}

TEST_F(Loading, SkipsDebuggingInformation) {
  EXPECT_EQ(word_after(".loc 1 2 3, function_name $L, inlined_at 1 5 6\n"
                       ".pragma \"nounroll\"; /* trap; */ mov.u32 r0, WARP_SZ;",
                       ".file 1 \"a // b.cl\"\n .section .debug_str { $L: .b8 95, 0 }"),
            32);
}

TEST_F(Loading, RefusesBadInstructionsByNameAndLine) {
  EXPECT_EQ(refusal(module_text("frobnicate.u32 r0;")),
            "line 8: unknown instruction 'frobnicate.u32'");
  for (const auto& [body, why] : std::initializer_list<std::pair<const char*, const char*>>{
           {"add.odd.u32 r0, r0, r0;", "'add.odd.u32': '.odd' is not supported"},
           {"add.u32 r0, r0;", "too few operands"},
           {"not.b32 r0, r0, r0;", "too many operands"},
           {"add.u32 r0, r0, d0;", "does not match the type"},
           {"mov.u32 r8, 0;", "'r8' is not a register"},
           {"mov.u32 r0, %nothing;", "unknown symbol '%nothing'"},
           {"bra nowhere;", "unknown label 'nowhere'"},
           {"shfl.idx.b32 r0, r0, 0, 31;", "needs one of .sync"},
           {"{", "the text ends"},
       }) {
    EXPECT_THAT(refusal(module_text(body)), HasSubstr(why));
  }
}

TEST_F(Loading, RefusesWhatTheCudaDriverRefuses) {
  for (const auto& [text, why] : std::initializer_list<std::pair<const char*, const char*>>{
           {".entry a(.param .u64 .ptr .shared .align 4 p) {}", ".ptr .shared"},
           {".entry a(.param .u64 .ptr .const p) {}", ".ptr .const"},
           {".entry WARP_SZ() {}", "reserved name"},
           {".entry A7() {}", "reserved name"},
           {".entry a(.param .b8 p[4353]) {}", "too much parameter space"},
           {".entry a() { .shared .b8 s[49153]; st.shared.u8 [s], 0; }", "too much shared data"},
           {".const .b8 c[65537];", "too much constant data"},
           {".extern .func f(); .entry a() { call f; }", "unresolved extern function 'f'"},
           {".func f(.param .b32 x) {} .entry a() { call f; }", "do not match"},
           {".entry a() {} .entry a() {}", "defined twice"},
       }) {
    EXPECT_THAT(refusal(module_text("", text)), HasSubstr(why));
  }
}

TEST_F(Loading, RefusesEveryTruncationOfAKernel) {
  const std::string text = module_text("@p0 ld.v2.u32 {r0, r1}, [data+-4]; mov.f32 r0, 1.5e+3;");
  for (size_t length = text.find(".entry"); length < text.size(); ++length) {
    EXPECT_NE(refusal(text.substr(0, length)), "") << length;
  }
}

}  // namespace
}  // namespace culvert::simulator::ptx

// When variants are built, loaded and remembered. No test here depends on which code is faster.

#include <sys/wait.h>
#include <unistd.h>

#include <set>

#include "tests/api/adapt/adapt_fixture.hpp"
#include "tests/support/watched_compiler.hpp"

namespace culvert::test {
namespace {

using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class BackgroundVariants : public AdaptingTest {
 protected:
  void prepare() {
    kernel = build_kernel(R"(
      kernel void scramble(global uint* values, uint modulus, uint seed, int rounds) {
        uint x = seed;
        for (int i = 0; i < rounds; ++i) x = (x * 75 + 74) % modulus;
        values[get_global_id(0)] = x;
      })");
    values = make_buffer(32 * sizeof(cl_uint));
  }

  /// Launches a kernel that takes long enough for a variant, and checks its result.
  void scramble(cl_uint seed = 1) {
    constexpr cl_uint kModulus = 65537;
    const int rounds = is_simulated() ? 2000 : 20000;
    run(kernel, 32, values, kModulus, seed, rounds);
    for (int round = 0; round < rounds; ++round) seed = (seed * 75 + 74) % kModulus;
    EXPECT_THAT(read<cl_uint>(values), Each(seed));
  }

  /// Under `watch_compilers`: returns once the process for a variant has started.
  void start_a_variant() {
    prepare();
    scramble();
    EXPECT_TRUE(eventually([] { return compiler_id(std::getenv("VARIANT_ID_FILE")) != 0; }));
  }

  /// A later child passes over the earlier ones, and its own folder stays empty.
  bool is_parent() const { return std::filesystem::exists(folder.path("cache")); }

  /// Whether some entry of the cache holds a variant.
  bool cache_has_variant() const {
    std::error_code none;
    return std::ranges::any_of(std::filesystem::directory_iterator(folder.path("cache"), none),
                               [](const auto& file) {
                                 return contents_of(file).find(".reqntid 32") != std::string::npos;
                               });
  }

  Kernel kernel;
  Memory values;
};

TEST_F(BackgroundVariants, DoNotHappenWhenAdaptingIsOff) {
  with_adapting("off", [&] {
    prepare();
    for (int launch = 0; launch < 8; ++launch) scramble();
    EXPECT_THAT(loaded_variants(), IsEmpty());
  });
  EXPECT_FALSE(cache_has_variant());
}

TEST_F(BackgroundVariants, DoNotHappenForAShortKernelOnASmallRange) {
  with_adapting("on", [&] {
    kernel =
        build_kernel("kernel void add(global int* out, int n) { out[get_global_id(0)] += n; }");
    values = make_buffer(2048 * sizeof(cl_int));
    for (int launch = 0; launch < 8; ++launch) run(kernel, 2048, values, 3);
    EXPECT_THAT(read<cl_int>(values), Each(24));
    kernel = {};
  });
  EXPECT_FALSE(cache_has_variant());
}

TEST_F(BackgroundVariants, OutliveAShortProgramAndServeItsNextRunFromTheStart) {
  with_adapting("on", [&] {
    prepare();
    scramble();
    EXPECT_THAT(loaded_variants(), IsEmpty());
  });
  if (is_parent()) EXPECT_TRUE(eventually([&] { return cache_has_variant(); }));
  with_adapting("on", [&] {
    prepare();
    scramble();
    EXPECT_THAT(loaded_variants(), testing::ElementsAre(HasSubstr("modulus = 65537")));
  });
}

TEST_F(BackgroundVariants, AddNoFileOnceTheProgramHasEnded) {
  const Environment watched =
      watch_compilers(folder, R"(until [ -e "$0.go" ]; do sleep 0.01; done)");
  with_adapting("on", [&] { start_a_variant(); }, watched);
  const auto files = [&] {
    return std::set<std::filesystem::path>(
        std::filesystem::directory_iterator(folder.path("cache")), {});
  };
  const auto before = files();
  EXPECT_FALSE(cache_has_variant());
  folder.write("watched.go", "");
  EXPECT_TRUE(ends(compiler_id(watched.at("VARIANT_ID_FILE"))));
  EXPECT_TRUE(cache_has_variant());
  EXPECT_EQ(files(), before);
}

TEST_F(BackgroundVariants, EndWhenTheProgramIsKilled) {
  // Its answer goes to a full pipe, so the process cannot end by finishing its work.
  const Environment watched = watch_compilers(
      folder, R"(mkfifo "$0.$$"; exec 4>&1 1<>"$0.$$"; dd if=/dev/zero of="$0.$$" oflag=nonblock)");
  with_adapting(
      "on",
      [&] {
        start_a_variant();
        _exit(HasFailure() ? 1 : 0);
      },
      watched);
  EXPECT_TRUE(ends(compiler_id(watched.at("VARIANT_ID_FILE"))));
}

TEST_F(BackgroundVariants, AreLoadedOnlyWhenNoKernelRuns) {
  with_adapting("on", [&] {
    Gate gate(context());
    prepare();
    scramble();
    const Queue other = make_queue();
    gate.close(other);
    // A load would wait for the gate, which would then give up and fail the test.
    for (int launch = 0; launch < 20; ++launch) scramble();
    EXPECT_THAT(loaded_variants(), IsEmpty());
    gate.open();
    check(clFinish(other));
    EXPECT_TRUE(eventually([&] {
      scramble();
      return !loaded_variants().empty();
    }));
  });
}

TEST_F(BackgroundVariants, LeaveNoChildAndSurviveAFork) {
  const auto body = [&] {
    prepare();
    scramble();
    const pid_t child = fork();
    if (child == 0) std::exit(0);
    int status = -1;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    EXPECT_TRUE(eventually([&] {
      scramble();
      return !loaded_variants().empty();
    }));
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
  };
  // A fork has none of the other threads, so what their stacks hold would count as leaked.
  with_adapting("on", body, {{"LSAN_OPTIONS", "detect_leaks=0"}});
}

TEST_F(BackgroundVariants, ComeToVerdictsThatTheNextRunKeeps) {
  const auto launch_often = [&] {
    prepare();
    for (int launch = 0; launch < 90; ++launch) scramble();
  };
  const std::string first_log = with_adapting("eager", launch_often);
  if (is_parent()) EXPECT_THAT(first_log, ContainsRegex("times as fast .* so (kept|dropped)"));
  EXPECT_THAT(with_adapting("eager", launch_often), Not(HasSubstr("times as fast")));
}

TEST_F(BackgroundVariants, AreFewForAnArgumentThatKeepsChanging) {
  with_adapting("eager", [&] {
    prepare();
    for (cl_uint seed = 0; seed < 100; ++seed) scramble(seed);
    const std::vector<std::string> variants = loaded_variants();
    EXPECT_LE(variants.size(), 6U);
    EXPECT_THAT(variants, testing::Contains(testing::AllOf(HasSubstr("modulus = 65537"),
                                                           Not(HasSubstr("seed =")))));
  });
}

}  // namespace
}  // namespace culvert::test

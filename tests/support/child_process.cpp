#include "tests/support/child_process.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/scratch.hpp"

namespace culvert::test {
namespace {

/// Tells a child which of its test's calls of in_child_process is its own.
constexpr const char* kCallVariable = "CULVERT_TEST_CHILD_CALL";
/// A child that hangs is ended by SIGALRM, so that it does not outlive the tests.
constexpr unsigned kChildSeconds = 300;

/// Counts a test's calls. In a child it stands in for the printer, and reports the body alone.
class Listener : public testing::EmptyTestEventListener {
 public:
  void OnTestStart(const testing::TestInfo& /*test*/) override { calls = 0; }
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!in_body || result.passed()) return;
    fmt::print(stderr, "{}:{}: {}\n", result.file_name() != nullptr ? result.file_name() : "",
               result.line_number(), result.message());
    if (status != EXIT_FAILURE) status = result.skipped() ? kSkippedStatus : EXIT_FAILURE;
  }

  int calls = 0;
  bool in_body = false;
  int status = EXIT_SUCCESS;
};

Listener* listener = nullptr;

/// A file in memory that takes one of the child's streams.
class Capture {
 public:
  Capture() = default;
  Capture(const Capture&) = delete;
  ~Capture() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  std::string text() const { return contents_of(fmt::format("/proc/self/fd/{}", descriptor_)); }

 private:
  int descriptor_ = memfd_create("child output", MFD_CLOEXEC);
};

[[noreturn]] void run_body_and_exit(const std::function<void()>& body) {
  listener->in_body = true;
  try {
    body();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  std::exit(listener->status);
}

std::vector<std::string> child_environment(Environment variables, int call) {
  variables[kCallVariable] = std::to_string(call);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    // Sharding and the like would keep the child from its one test.
    if (!text.starts_with("GTEST_")) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(name + "=" + value);
  return entries;
}

std::vector<char*> as_pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

/// Runs the current test again in a new process, and returns its wait status.
int rerun_test(std::vector<std::string> environment, const Capture& out, const Capture& err) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::vector<std::string> words = {
      std::filesystem::read_symlink("/proc/self/exe"),
      fmt::format("--gtest_filter={}.{}", test.test_suite_name(), test.name())};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.descriptor(), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, words.front().c_str(), &actions, nullptr,
                                as_pointers(words).data(), as_pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting a child");
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "awaiting a child");
  }
  return status;
}

void judge(int status, const ChildOutput& output) {
  if (WIFEXITED(status) && WEXITSTATUS(status) == kSkippedStatus) GTEST_SKIP() << output.err;
  EXPECT_EQ(status, 0) << (WIFEXITED(status)
                               ? fmt::format("the child exited with {}", WEXITSTATUS(status))
                               : fmt::format("the child died: {}", strsignal(WTERMSIG(status))))
                       << "\n"
                       << output.out << output.err;
}

}  // namespace

ChildOutput in_child_process(const Environment& environment, const std::function<void()>& body) {
  const int call = listener->calls++;
  if (const char* own_call = std::getenv(kCallVariable)) {
    if (own_call == std::to_string(call)) run_body_and_exit(body);
    return {};
  }
  const Capture out;
  const Capture err;
  const int status = rerun_test(child_environment(environment, call), out, err);
  ChildOutput output{out.text(), err.text()};
  judge(status, output);
  return output;
}

bool prepare_child_processes() {
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  listener = new Listener;
  listeners.Append(listener);
  if (std::getenv(kCallVariable) == nullptr) return false;
  delete listeners.Release(listeners.default_result_printer());
  alarm(kChildSeconds);
  return true;
}

}  // namespace culvert::test

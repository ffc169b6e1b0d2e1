#pragma once

#include <functional>
#include <map>
#include <string>

namespace culvert::test {

/// The exit status that CTest shows as skipped.
inline constexpr int kSkippedStatus = 77;

using Environment = std::map<std::string, std::string>;

/// What a child process wrote.
struct ChildOutput {
  std::string out;
  std::string err;
};

/// Runs `body` in a fresh process with `environment` added to ours: for settings, device faults,
/// forks, exit handlers and printf. The test fails unless the body's assertions hold and the
/// process then exits cleanly, and is skipped if the body skips.
///
/// The child runs this test again from its start. There, earlier calls of this function do nothing
/// and return no output, so check their output with EXPECT, which goes on, and not with ASSERT.
ChildOutput in_child_process(const Environment& environment, const std::function<void()>& body);

/// Call once from main, after GoogleTest has read its flags. Returns whether this is such a child.
bool prepare_child_processes();

}  // namespace culvert::test

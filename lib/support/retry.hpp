#pragma once

#include <chrono>
#include <new>
#include <thread>

namespace culvert {

/// Repeats `step` for as long as it throws std::bad_alloc. It is for handing on work that must not
/// be lost, where nobody could be told of a failure. A step that throws must change nothing.
template <typename Step>
void retry_until_allocated(const Step& step) {
  for (;;) {
    try {
      return step();
    } catch (const std::bad_alloc&) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
}

}  // namespace culvert

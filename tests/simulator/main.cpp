#include <gmock/gmock.h>

#include "tests/support/child_process.hpp"

int main(int count, char** words) {
  testing::InitGoogleMock(&count, words);
  const bool child = culvert::test::prepare_child_processes();
  const int status = RUN_ALL_TESTS();
  return child ? EXIT_FAILURE : status;  // A child exits from its body.
}

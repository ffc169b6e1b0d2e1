#include "tests/support/calls.hpp"

#include "lib/support/error.hpp"

namespace culvert::test {

testing::AssertionResult same_code(const char* call, const char* /*expected_text*/, cl_int actual,
                                   cl_int expected) {
  if (actual == expected) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << fmt::format("{}\n  gave {} ({})\n  expected {} ({})", call, error_name(actual), actual,
                        error_name(expected), expected);
}

void check(cl_int code, std::source_location where) {
  require(code == CL_SUCCESS, code, "{} ({}) at {}:{}, in {}", error_name(code), code,
          where.file_name(), where.line(), where.function_name());
}

}  // namespace culvert::test

#pragma once

#include "lib/support/error.hpp"

namespace culvert::test {

/// The code of the Error that `action` throws, or CL_SUCCESS.
template <typename Action>
cl_int refusal(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return CL_SUCCESS;
}

}  // namespace culvert::test

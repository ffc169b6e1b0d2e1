#pragma once

// OpenCL's memory orders and scopes in the terms of PTX, whose instructions spell both out. So a
// switch picks the instruction, and folds away unless the program chooses at run time.

#include "lib/builtins/types.hpp"

// clang-format off

/// Expands EMIT(qualifiers, ...) for the PTX scope that covers the variable `scope`.
#define SWITCH_SCOPE(EMIT, order, ...)                                         \
  switch (scope) {                                                             \
    case memory_scope_all_devices: EMIT(order ".sys", __VA_ARGS__); break;     \
    case memory_scope_device: EMIT(order ".gpu", __VA_ARGS__); break;          \
    default: EMIT(order ".cta", __VA_ARGS__);                                  \
  }

#define EMIT_FENCE(qualifiers, ...) asm volatile("fence" qualifiers ";" ::: "memory")

// clang-format on

inline void fence(memory_order order, memory_scope scope) {
  if (order == memory_order_seq_cst) {
    SWITCH_SCOPE(EMIT_FENCE, ".sc");
  } else if (order != memory_order_relaxed) {
    SWITCH_SCOPE(EMIT_FENCE, ".acq_rel");
  }
}

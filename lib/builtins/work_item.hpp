#pragma once

// A work-item's place in its work-group.

#include "lib/builtins/types.hpp"

// The compiler lowers these itself, since they depend on how a kernel is launched.
__attribute__((const)) size_t get_local_id(uint dimension);
__attribute__((const)) size_t get_local_size(uint dimension);
__attribute__((const)) size_t get_enqueued_local_size(uint dimension);

inline uint place_in_group(uint x, uint y, uint z) {
  return (((z * uint(get_local_size(1))) + y) * uint(get_local_size(0))) + x;
}

inline uint place_in_group() {
  return place_in_group(get_local_id(0), get_local_id(1), get_local_id(2));
}

inline uint group_size() {
  return uint(get_local_size(0)) * uint(get_local_size(1)) * uint(get_local_size(2));
}

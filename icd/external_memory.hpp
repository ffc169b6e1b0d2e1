#pragma once

#include <optional>
#include <vector>

#include "icd/handles.hpp"

namespace culvert::icd {

struct Import {
  int descriptor;
  std::size_t device_index;
};

struct MemoryProperties {
  std::vector<cl_mem_properties> list;  ///< As the application gave it.
  std::optional<bool> addressable;
  std::optional<Import> import;
};

MemoryProperties checked_memory_properties(const Context& context, const cl_mem_properties* list,
                                           cl_mem_flags flags);

/// The one device of a list that goes with a handle.
std::size_t checked_only_device(const Context& context, std::span<const cl_properties> list);
int checked_descriptor(cl_properties value);
/// Closes the application's descriptor, once nothing more can make its import fail.
void take_over(int descriptor) noexcept;

}  // namespace culvert::icd

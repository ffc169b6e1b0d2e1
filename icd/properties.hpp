#pragma once

#include <vector>

#include "lib/support/error.hpp"

namespace culvert::icd {

/// Calls `accept(name, value)` for each pair of a list that ends in zero, and returns a copy of the
/// list, which is empty for a null one. A name that comes twice or is not accepted fails with
/// `code`.
template <typename Property, typename Accept>
std::vector<Property> read_properties(const Property* list, cl_int code, const Accept& accept) {
  std::vector<Property> copy;
  if (list == nullptr) return copy;
  for (; *list != 0; list += 2) {
    for (std::size_t seen = 0; seen < copy.size(); seen += 2) {
      require(copy[seen] != *list, code, "property {:#x} is given twice", *list);
    }
    require(accept(list[0], list[1]), code, "{:#x} is not a supported property", *list);
    copy.insert(copy.end(), list, list + 2);
  }
  copy.push_back(0);
  return copy;
}

}  // namespace culvert::icd

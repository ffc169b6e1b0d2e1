#pragma once

#include <algorithm>
#include <span>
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

/// The same for a list in which the value of some names, those that `is_list`, is itself a list
/// that ends in zero. `accept` gets a span of the values.
template <typename Property, typename IsList, typename Accept>
std::vector<Property> read_nested_properties(const Property* list, const IsList& is_list,
                                             const Accept& accept) {
  if (list == nullptr) return {};
  std::vector<Property> names;
  const Property* next = list;
  while (*next != 0) {
    const Property name = *next++;
    require(std::ranges::count(names, name) == 0, CL_INVALID_PROPERTY,
            "property {:#x} is given twice", name);
    names.push_back(name);
    const Property* first = next;
    while (is_list(name) && *next != 0) ++next;
    const std::span values(first, is_list(name) ? next : next + 1);
    require(accept(name, values), CL_INVALID_PROPERTY, "{:#x} is not a supported property", name);
    ++next;
  }
  return {list, next + 1};
}

}  // namespace culvert::icd

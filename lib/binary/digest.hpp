#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace culvert::binary {

inline constexpr std::size_t kDigestSize = 32;

/// XXH3's 128-bit hash as hexadecimal digits. It tells contents apart and detects damage; it is no
/// defence against forgery. Program binaries hold it, so the algorithm is a stored promise.
std::string digest(std::string_view bytes);

}  // namespace culvert::binary

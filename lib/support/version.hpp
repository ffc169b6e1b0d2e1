#pragma once

#include <string_view>

namespace culvert {

/// The release, such as "0.1.0".
std::string_view version() noexcept;

}  // namespace culvert

#include "lib/support/version.hpp"

namespace culvert {

std::string_view version() noexcept {
  return CULVERT_VERSION;
}

}  // namespace culvert

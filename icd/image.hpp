#pragma once

#include "icd/handles.hpp"
#include "lib/runtime/image/image.hpp"
#include "lib/runtime/image/sampler.hpp"

namespace culvert::icd {

using runtime::Image;
using runtime::Sampler;

inline Image& unwrap_image(cl_mem handle) {
  Memory& memory = unwrap(handle);
  require(!memory.is_buffer(), CL_INVALID_MEM_OBJECT, "the memory object is not an image");
  return static_cast<Image&>(memory);
}

inline Sampler& unwrap(cl_sampler handle) {
  return unwrap_as<Sampler>(handle);
}

}  // namespace culvert::icd

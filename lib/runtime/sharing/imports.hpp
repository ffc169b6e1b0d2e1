#pragma once

// Memory that Vulkan or CUDA lends for as long as the memory object lives. An import leaves the
// descriptor open.

#include "lib/runtime/image/format.hpp"
#include "lib/runtime/image/shape.hpp"
#include "lib/runtime/memory/loan.hpp"

namespace culvert::runtime {

Ref<Loan> import_bytes(Context& context, std::size_t device_index, int descriptor,
                       std::size_t size);
Ref<Loan> import_tiled_image(Context& context, std::size_t device_index, int descriptor,
                             const ImageFormat& format, const ImageShape& shape);

/// Fails with CL_INVALID_VALUE unless that is memory which one of the context's devices can use.
Ref<Loan> borrow_from_cuda(Context& context, const void* pointer, std::size_t size);

}  // namespace culvert::runtime

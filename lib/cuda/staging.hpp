#pragma once

#include "lib/cuda/gpu.hpp"
#include "lib/cuda/place.hpp"

namespace culvert::cuda {

/// Copies between pageable memory and the GPU, and returns when it is done. The data goes through
/// small pinned blocks in streams of its own, by several threads when there is much of it: one core
/// cannot copy as fast as the bus.
void copy_staged(Gpu& gpu, const Place& to, const Place& from, Extent extent);

}  // namespace culvert::cuda

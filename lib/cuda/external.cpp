#include "lib/cuda/external.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace culvert::cuda {
namespace {

/// The sizes of tiled images are multiples of this.
constexpr std::size_t kTileBytes = 512;
/// Tiling pads a row to 64 bytes at most, and the other two sides to less than twice their length,
/// but for the smallest images.
constexpr std::size_t kMostPadding = 256;
constexpr std::size_t kMostPaddedBytes = std::size_t{64} << 20;

/// CUDA takes over a descriptor that it imports, and the import may yet have to be undone.
template <typename Import>
CUresult with_duplicate(int descriptor, const Import& import) {
  const int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) {
    require(errno != EBADF, CL_INVALID_VALUE, "{} is not an open file descriptor", descriptor);
    fail(CL_OUT_OF_RESOURCES, "the process has no file descriptor to spare");
  }
  const CUresult result = import(duplicate);
  if (result != CUDA_SUCCESS) close(duplicate);
  return result;
}

[[noreturn]] void refuse_import(const Gpu& gpu, int descriptor, std::string_view wanted,
                                CUresult result) {
  if (is_fault(result) || result == CUDA_ERROR_OUT_OF_MEMORY) raise(result, "importing");
  fail(CL_INVALID_VALUE, "file descriptor {} is not {} of {}: importing it failed with {}",
       descriptor, wanted, gpu.device().name, describe(result));
}

}  // namespace

CUresult ExternalMemory::import(int descriptor, std::size_t size) {
  return with_duplicate(descriptor, [&](int duplicate) {
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC description{};
    description.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD;
    description.handle.fd = duplicate;
    description.size = size;
    return driver().cuImportExternalMemory.attempt(&handle_, &description);
  });
}

ExternalMemory::ExternalMemory(Gpu& gpu, int descriptor, std::size_t size) : gpu_(gpu) {
  gpu.require_healthy();
  gpu.limit_put_off();
  const Context::Scope scope(gpu);
  CUresult result = import(descriptor, size);
  if (result == CUDA_SUCCESS) {
    const CUDA_EXTERNAL_MEMORY_BUFFER_DESC whole{.size = size};
    result = driver().cuExternalMemoryGetMappedBuffer.attempt(&place_.address, handle_, &whole);
    if (result == CUDA_SUCCESS) return;
    driver().cuDestroyExternalMemory.attempt(handle_);
  }
  refuse_import(gpu, descriptor, fmt::format("{} bytes of exported memory", size), result);
}

CUresult ExternalMemory::map_array(const ArrayShape& shape) {
  const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC description{.arrayDesc = shape.descriptor(),
                                                              .numLevels = 1};
  CUresult result =
      driver().cuExternalMemoryGetMappedMipmappedArray.attempt(&levels_, handle_, &description);
  if (result == CUDA_SUCCESS) {
    result = driver().cuMipmappedArrayGetLevel.attempt(&place_.array, levels_, 0);
    if (result != CUDA_SUCCESS) driver().cuMipmappedArrayDestroy.attempt(levels_);
  }
  if (result != CUDA_SUCCESS) driver().cuDestroyExternalMemory.attempt(handle_);
  return result;
}

ExternalMemory::ExternalMemory(Gpu& gpu, int descriptor, const ArrayShape& shape,
                               std::size_t packed_bytes)
    : gpu_(gpu), place_{Place::Kind::array} {
  gpu.require_healthy();
  gpu.limit_put_off();
  const Context::Scope scope(gpu);
  // CUDA wants the size of the allocation, which OpenCL does not tell. It refuses to import more
  // than there is and to map an array into too little, and any size between the two will do.
  std::size_t least = (packed_bytes + kTileBytes - 1) / kTileBytes;
  std::size_t most = std::max(packed_bytes * kMostPadding, kMostPaddedBytes) / kTileBytes;
  CUresult result = CUDA_ERROR_INVALID_VALUE;
  for (std::size_t tiles = least; least <= most;) {
    if (result = import(descriptor, tiles * kTileBytes); result != CUDA_SUCCESS) {
      most = tiles - 1;
    } else if (result = map_array(shape); result != CUDA_SUCCESS) {
      least = tiles + 1;
    } else {
      return;
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY) break;
    tiles = std::min(2 * tiles, (least + most) / 2);
  }
  refuse_import(gpu, descriptor, "exported memory that holds such an image", result);
}

ExternalMemory::~ExternalMemory() {
  or_log([&] {
    gpu_.release_soon([handle = handle_, levels = levels_, address = place_.address] {
      if (levels != nullptr) driver().cuMipmappedArrayDestroy.attempt(levels);
      if (address != 0) driver().cuMemFree.attempt(address);
      driver().cuDestroyExternalMemory.attempt(handle);
    });
  });
}

ExternalSemaphore::ExternalSemaphore(Gpu& gpu, int descriptor) : gpu_(gpu) {
  gpu.require_healthy();
  const Context::Scope scope(gpu);
  const CUresult result = with_duplicate(descriptor, [&](int duplicate) {
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC description{};
    description.type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD;
    description.handle.fd = duplicate;
    return driver().cuImportExternalSemaphore.attempt(&handle_, &description);
  });
  if (result != CUDA_SUCCESS) refuse_import(gpu, descriptor, "an exported semaphore", result);
}

ExternalSemaphore::~ExternalSemaphore() {
  gpu_.clean_up([&] { driver().cuDestroyExternalSemaphore.attempt(handle_); });
}

void ExternalSemaphore::signal(Stream& stream) const {
  const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS none{};
  driver().cuSignalExternalSemaphoresAsync(&handle_, &none, 1, stream.handle());
}

void ExternalSemaphore::wait(Stream& stream) const {
  const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS none{};
  driver().cuWaitExternalSemaphoresAsync(&handle_, &none, 1, stream.handle());
}

}  // namespace culvert::cuda

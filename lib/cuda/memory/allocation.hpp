#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "lib/cuda/context/last_uses.hpp"
#include "lib/cuda/memory/views.hpp"

namespace culvert::cuda {

enum class MemoryKind : std::uint8_t { device, pinned, managed, array };

struct ArrayShape {
  TexelFormat format;
  std::size_t width = 1;
  std::size_t height = 1;
  std::size_t depth = 0;  ///< Zero for a plane.
  bool layered = false;

  auto operator<=>(const ArrayShape&) const = default;
  CUDA_ARRAY3D_DESCRIPTOR descriptor() const noexcept;
};

/// What is asked of CUDA. An allocation can serve any request that differs only by a smaller size.
struct Request {
  MemoryKind kind = MemoryKind::device;
  ArrayShape shape;  ///< Of an array.
  std::size_t size = 0;

  auto operator<=>(const Request&) const = default;
};

/// Memory that CUDA has given us. Its destructor gives it back, so no command may be using it then.
/// Its owner supplies the lock.
class Allocation {
 public:
  Allocation(Gpu& gpu, const Request& request);
  virtual ~Allocation() = default;
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  Gpu& gpu() const noexcept { return gpu_; }
  const Request& request() const noexcept { return request_; }
  std::size_t size() const noexcept { return request_.size; }
  UseOrder& order() noexcept { return order_; }

  /// Whether CUDA waits for every running kernel before it frees this.
  virtual bool free_waits() const noexcept { return true; }

 private:
  friend class Cache;

  Gpu& gpu_;
  Request request_;
  UseOrder order_;
  std::size_t surplus_ = 0;  ///< How much larger it is than its present holder asked for.
};

struct ReturnToCache {
  void operator()(Allocation* allocation) const noexcept;
};

/// The use of an allocation. It may be dropped while commands still use the memory, which then
/// waits in its GPU's cache, behind their fences.
template <typename Type>
using Lease = std::unique_ptr<Type, ReturnToCache>;

}  // namespace culvert::cuda

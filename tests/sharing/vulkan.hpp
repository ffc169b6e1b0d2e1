#pragma once

// The other side of a test: Vulkan, on the same GPU.

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <functional>
#include <future>
#include <vector>

#include "tests/support/semaphores.hpp"

namespace culvert::test {

/// The whole list of properties that imports memory, after `more`.
inline Properties memory_behind(int descriptor, Properties more = {}) {
  more.insert(more.end(),
              {CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, static_cast<cl_properties>(descriptor), 0});
  return more;
}

/// The properties that let a semaphore be exported, after `more`.
inline Properties exportable(Properties more = {}) {
  more.insert(more.end(),
              {CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, 0});
  return more;
}

/// It owns all that it makes, and ends a test by an exception if a call fails.
class Vulkan {
 public:
  struct Buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void* mapped;  ///< Only if it is the host's.
  };
  struct Image {
    VkImage handle;
    VkDeviceMemory memory;
    std::size_t row_pitch;  ///< Only if it is linear.
  };
  using Record = std::function<void(VkCommandBuffer)>;

  Vulkan();
  ~Vulkan();
  Vulkan(const Vulkan&) = delete;
  Vulkan& operator=(const Vulkan&) = delete;

  Buffer shared_buffer(std::size_t bytes) { return make_buffer(bytes, true); }
  Buffer host_buffer(std::size_t bytes) { return make_buffer(bytes, false); }
  /// In the general layout.
  Image shared_image(VkImageCreateInfo wanted, bool dedicated);
  VkSemaphore shared_semaphore();
  /// It takes over the descriptor.
  VkSemaphore import_semaphore(int descriptor);

  int descriptor_of(VkDeviceMemory memory) const;
  int descriptor_of(VkSemaphore semaphore) const;

  /// Either semaphore may be null. It does not wait.
  void submit(VkSemaphore wait, const Record& record, VkSemaphore signal = nullptr);
  void finish() const;
  /// Makes what is submitted from now on wait for resume(), once. It gives up after some seconds.
  void pause();
  bool is_paused() const { return paused_; }
  void resume();

  /// Destroys all that it has made.
  void close();

 private:
  Buffer make_buffer(std::size_t bytes, bool shared);
  VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags properties,
                          const void* next);
  VkSemaphore make_semaphore(const void* next);

  VkPhysicalDevice physical_ = nullptr;
  VkDevice device_ = nullptr;
  VkQueue queue_ = nullptr;
  VkCommandPool pool_ = nullptr;
  VkSemaphore pause_ = nullptr;  ///< A timeline, which the host signals.
  std::atomic<bool> paused_{false};
  std::promise<void> resume_;
  std::future<void> resumed_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace culvert::test

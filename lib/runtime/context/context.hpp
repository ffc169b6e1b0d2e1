#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lib/runtime/base/object.hpp"
#include "lib/runtime/context/released_memory.hpp"
#include "lib/runtime/context/spare_printf_memory.hpp"
#include "lib/runtime/context/svm_heap.hpp"
#include "lib/runtime/device/device.hpp"
#include "lib/support/mutex.hpp"

namespace culvert::runtime {

struct GlSharing;

/// The callbacks that an application wants when an object is gone. Thread-safe.
class DestructorCallbacks {
 public:
  void add(std::function<void()> callback);
  bool empty() const noexcept;
  /// The last one added runs first. Only the object's destructor may take them.
  std::function<void()> take();

 private:
  mutable Mutex mutex_;
  std::vector<std::function<void()>> callbacks_ GUARDED_BY(mutex_);
};

/// Devices that share objects. What is kept per device, such as a program's build, is indexed by
/// its place in devices(). A GPU and its sub-devices have one memory, so memory is kept per GPU,
/// and is indexed by the place in gpus().
class Context final : public Object<_cl_context> {
 public:
  using Notify = void(CL_CALLBACK*)(const char*, const void*, std::size_t, void*);

  Context(std::vector<Device*> devices, std::vector<cl_context_properties> properties,
          Notify notify, void* user_data, std::shared_ptr<GlSharing> gl = nullptr);

  std::span<Device* const> devices() const noexcept { return devices_; }
  std::optional<std::size_t> index_of(const Device& device) const noexcept;
  std::span<cuda::Gpu* const> gpus() const noexcept { return gpus_; }
  cuda::Gpu& gpu(std::size_t gpu_index) const noexcept { return *gpus_[gpu_index]; }
  std::size_t gpu_index_of(std::size_t device_index) const noexcept {
    return gpu_indices_[device_index];
  }
  cuda::Gpu& gpu_of(std::size_t device_index) const noexcept {
    return gpu(gpu_index_of(device_index));
  }
  /// Whether copies between some two of the GPUs must go through the host.
  bool has_untrusted_peers() const noexcept { return has_untrusted_peers_; }
  /// Whether any of the devices has it.
  bool has_system_svm() const noexcept;
  /// Whether kernels could use `pointer`, and could do so only by system SVM.
  bool is_system_pointer(const void* pointer) const;
  /// The largest buffer that one of the devices can hold.
  std::uint64_t max_allocation_bytes() const;

  std::span<const cl_context_properties> properties() const noexcept { return properties_; }
  SvmHeap& svm() noexcept { return *svm_; }
  ReleasedMemory& released_memory() noexcept { return released_memory_; }
  SparePrintfMemory& spare_printf_memory() noexcept { return spare_printf_memory_; }
  DestructorCallbacks& destructor_callbacks() noexcept { return destructor_callbacks_; }
  /// Null unless it was made from an OpenGL context.
  const std::shared_ptr<GlSharing>& gl() const noexcept { return gl_; }

  /// Passes `message` to the application's callback, if it gave one.
  void notify(const char* message) const;

 private:
  ~Context() override;
  void listen_for_faults();

  std::vector<Device*> devices_;
  std::vector<Ref<Device>> held_devices_;
  std::vector<cuda::Gpu*> gpus_;
  std::vector<std::size_t> gpu_indices_;
  std::vector<cuda::Gpu::User> users_;
  std::vector<std::shared_ptr<cuda::Partition>> partitions_;
  bool has_untrusted_peers_ = false;
  std::vector<cl_context_properties> properties_;
  Notify notify_;
  void* user_data_;
  std::shared_ptr<cuda::Context::FaultListener> fault_listener_;
  std::optional<SvmHeap> svm_;
  ReleasedMemory released_memory_;
  SparePrintfMemory spare_printf_memory_;
  std::shared_ptr<GlSharing> gl_;
  DestructorCallbacks destructor_callbacks_;
};

}  // namespace culvert::runtime

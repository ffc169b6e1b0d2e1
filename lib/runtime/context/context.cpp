#include "lib/runtime/context/context.hpp"

#include <algorithm>

#include "lib/cuda/transfer/peers.hpp"
#include "lib/runtime/base/threads.hpp"

namespace culvert::runtime {

void DestructorCallbacks::add(std::function<void()> callback) {
  const Lock lock(mutex_);
  callbacks_.push_back(std::move(callback));
}

bool DestructorCallbacks::empty() const noexcept {
  const Lock lock(mutex_);
  return callbacks_.empty();
}

std::function<void()> DestructorCallbacks::take() {
  const Lock lock(mutex_);
  return [callbacks = std::move(callbacks_)] {
    std::for_each(callbacks.rbegin(), callbacks.rend(), [](const auto& callback) { callback(); });
  };
}

Context::Context(std::vector<Device*> devices, std::vector<cl_context_properties> properties,
                 Notify notify, void* user_data, std::shared_ptr<GlSharing> gl)
    : devices_(std::move(devices)),
      properties_(std::move(properties)),
      notify_(notify),
      user_data_(user_data),
      gl_(std::move(gl)) {
  for (Device* device : devices_) {
    held_devices_.emplace_back(device);
    cuda::Gpu& gpu = device->activate();
    gpu_indices_.push_back(std::ranges::find(gpus_, &gpu) - gpus_.begin());
    if (gpu_indices_.back() == gpus_.size()) users_.emplace_back(*gpus_.emplace_back(&gpu));
    // CUDA makes a partition only once every kernel has ended, so it cannot be left to a queue.
    if (device->parent() != nullptr) partitions_.push_back(gpu.partitions().of(device->slices()));
  }
  for (std::size_t index = 1; index < gpus_.size(); ++index) {
    for (cuda::Gpu* earlier : std::span(gpus_).first(index)) {
      if (!cuda::connect(*earlier, *gpus_[index])) has_untrusted_peers_ = true;
    }
  }
  released_memory_.set_limit(gpu(0).cache_limit() / 2);
  svm_.emplace(gpus_, gpu_indices_, released_memory_);
  if (notify_ != nullptr) listen_for_faults();
}

Context::~Context() {
  fault_listener_.reset();
  svm_.reset();
  spare_printf_memory_.clear();
  gl_.reset();
  partitions_.clear();
  users_.clear();
  if (!destructor_callbacks_.empty()) or_log([&] { destructor_callbacks_.take()(); });
}

void Context::listen_for_faults() {
  using Listener = cuda::Context::FaultListener;
  fault_listener_ = std::make_shared<Listener>();
  *fault_listener_ = [alive = std::weak_ptr(fault_listener_), notify = notify_,
                      user_data = user_data_](const std::string& fault) {
    callbacks().post([=] {
      if (!alive.expired()) notify(fault.c_str(), nullptr, 0, user_data);
    });
  };
  for (cuda::Gpu* gpu : gpus_) gpu->listen(fault_listener_);
}

std::optional<std::size_t> Context::index_of(const Device& device) const noexcept {
  const auto found = std::ranges::find(devices_, &device);
  if (found == devices_.end()) return std::nullopt;
  return found - devices_.begin();
}

bool Context::has_system_svm() const noexcept {
  return std::ranges::any_of(devices_, &Device::has_system_svm);
}

bool Context::is_system_pointer(const void* pointer) const {
  return pointer != nullptr && has_system_svm() && !svm_->allocation_at(pointer) &&
         cuda::classify(pointer, 1).kind == cuda::Location::Kind::pageable;
}

std::uint64_t Context::max_allocation_bytes() const {
  std::uint64_t most = 0;
  for (const Device* device : devices_) most = std::max(most, device->max_allocation_bytes());
  return most;
}

void Context::notify(const char* message) const {
  if (notify_ != nullptr) notify_(message, nullptr, 0, user_data_);
}

}  // namespace culvert::runtime

#include "tests/sharing/vulkan.hpp"

#include <fmt/core.h>

namespace culvert::test {
namespace {

constexpr auto kOpaqueMemory = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr auto kOpaqueSemaphore = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr VkExportMemoryAllocateInfo kExported{
    .sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, .handleTypes = kOpaqueMemory};
constexpr VkBufferUsageFlags kTransfers =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

#define DEVICE_FUNCTION(name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(device_, #name))

void check_vulkan(VkResult result, std::source_location where = std::source_location::current()) {
  if (result == VK_SUCCESS) return;
  throw std::runtime_error(fmt::format("{}:{}: Vulkan error {}", where.file_name(), where.line(),
                                       static_cast<int>(result)));
}

VkPhysicalDevice find_our_gpu(VkInstance instance) {
  const auto wanted = device_info<std::array<cl_uchar, CL_UUID_SIZE_KHR>>(CL_DEVICE_UUID_KHR);
  std::vector<VkPhysicalDevice> all(64);
  std::uint32_t count = all.size();
  check_vulkan(vkEnumeratePhysicalDevices(instance, &count, all.data()));
  all.resize(count);
  for (VkPhysicalDevice physical : all) {
    VkPhysicalDeviceIDProperties identity{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                           &identity};
    vkGetPhysicalDeviceProperties2(physical, &properties);
    if (std::to_array(identity.deviceUUID) == wanted) return physical;
  }
  throw std::runtime_error("Vulkan has no device with the OpenCL device's UUID");
}

/// Making a device takes longer than most tests do, so they all use one.
std::pair<VkPhysicalDevice, VkDevice> create_device() {
  VkInstance made = nullptr;
  VkDevice device = nullptr;
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                      .pApplicationInfo = &application};
  check_vulkan(vkCreateInstance(&instance, nullptr, &made));
  VkPhysicalDevice physical = find_our_gpu(made);

  const float priority = 0;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const char* extensions[] = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                              VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
  const VkPhysicalDeviceTimelineSemaphoreFeatures timelines{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES,
      .timelineSemaphore = VK_TRUE};
  const VkDeviceCreateInfo wanted{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &timelines,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = std::size(extensions),
                                  .ppEnabledExtensionNames = extensions};
  check_vulkan(vkCreateDevice(physical, &wanted, nullptr, &device));
  return {physical, device};
}

}  // namespace

Vulkan::Vulkan() {
  static const auto kept = create_device();
  std::tie(physical_, device_) = kept;
  vkGetDeviceQueue(device_, 0, 0, &queue_);
  const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  check_vulkan(vkCreateCommandPool(device_, &pool, nullptr, &pool_));
}

Vulkan::~Vulkan() {
  close();
}

void Vulkan::close() {
  if (device_ == nullptr) return;
  resume();
  vkQueueWaitIdle(queue_);
  vkDestroyCommandPool(device_, pool_, nullptr);
  for (; !undo_.empty(); undo_.pop_back()) undo_.back()();
  device_ = nullptr;
}

VkDeviceMemory Vulkan::allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags properties,
                                const void* next) {
  VkPhysicalDeviceMemoryProperties offered;
  vkGetPhysicalDeviceMemoryProperties(physical_, &offered);
  std::uint32_t type = 0;
  while (type < offered.memoryTypeCount &&
         (!(needs.memoryTypeBits >> type & 1) ||
          (offered.memoryTypes[type].propertyFlags & properties) != properties)) {
    ++type;
  }
  if (type == offered.memoryTypeCount) check_vulkan(VK_ERROR_FEATURE_NOT_PRESENT);
  const VkMemoryAllocateInfo wanted{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, next, needs.size, type};
  VkDeviceMemory memory = nullptr;
  check_vulkan(vkAllocateMemory(device_, &wanted, nullptr, &memory));
  undo_.emplace_back([=, this] { vkFreeMemory(device_, memory, nullptr); });
  return memory;
}

Vulkan::Buffer Vulkan::make_buffer(std::size_t bytes, bool shared) {
  const VkExternalMemoryBufferCreateInfo external{
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = kOpaqueMemory};
  const VkBufferCreateInfo wanted{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .pNext = shared ? &external : nullptr,
                                  .size = bytes,
                                  .usage = kTransfers};
  Buffer buffer{};
  check_vulkan(vkCreateBuffer(device_, &wanted, nullptr, &buffer.handle));
  undo_.emplace_back([=, this] { vkDestroyBuffer(device_, buffer.handle, nullptr); });
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device_, buffer.handle, &needs);
  constexpr auto kHost = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  buffer.memory = shared ? allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &kExported)
                         : allocate(needs, kHost, nullptr);
  check_vulkan(vkBindBufferMemory(device_, buffer.handle, buffer.memory, 0));
  if (!shared) check_vulkan(vkMapMemory(device_, buffer.memory, 0, bytes, 0, &buffer.mapped));
  return buffer;
}

Vulkan::Image Vulkan::shared_image(VkImageCreateInfo wanted, bool dedicated) {
  const VkExternalMemoryImageCreateInfo external{
      .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, .handleTypes = kOpaqueMemory};
  wanted.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
  wanted.pNext = &external;
  wanted.mipLevels = 1;
  wanted.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
  Image image{};
  check_vulkan(vkCreateImage(device_, &wanted, nullptr, &image.handle));
  undo_.emplace_back([=, this] { vkDestroyImage(device_, image.handle, nullptr); });
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device_, image.handle, &needs);
  const VkMemoryDedicatedAllocateInfo own{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
                                          &kExported, image.handle};
  image.memory = allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                          dedicated ? static_cast<const void*>(&own) : &kExported);
  check_vulkan(vkBindImageMemory(device_, image.handle, image.memory, 0));
  if (wanted.tiling == VK_IMAGE_TILING_LINEAR) {
    const VkImageSubresource first{VK_IMAGE_ASPECT_COLOR_BIT};
    VkSubresourceLayout layout;
    vkGetImageSubresourceLayout(device_, image.handle, &first, &layout);
    image.row_pitch = layout.rowPitch;
  }
  submit(nullptr, [&](VkCommandBuffer commands) {
    const VkImageMemoryBarrier barrier{
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .dstAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .image = image.handle,
        .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, wanted.arrayLayers}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                         &barrier);
  });
  return image;
}

VkSemaphore Vulkan::make_semaphore(const void* next) {
  const VkSemaphoreCreateInfo wanted{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, next};
  VkSemaphore semaphore = nullptr;
  check_vulkan(vkCreateSemaphore(device_, &wanted, nullptr, &semaphore));
  undo_.emplace_back([=, this] { vkDestroySemaphore(device_, semaphore, nullptr); });
  return semaphore;
}

VkSemaphore Vulkan::shared_semaphore() {
  const VkExportSemaphoreCreateInfo exported{
      .sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, .handleTypes = kOpaqueSemaphore};
  return make_semaphore(&exported);
}

VkSemaphore Vulkan::import_semaphore(int descriptor) {
  const VkImportSemaphoreFdInfoKHR import{.sType = VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR,
                                          .semaphore = make_semaphore(nullptr),
                                          .handleType = kOpaqueSemaphore,
                                          .fd = descriptor};
  check_vulkan(DEVICE_FUNCTION(vkImportSemaphoreFdKHR)(device_, &import));
  return import.semaphore;
}

int Vulkan::descriptor_of(VkDeviceMemory memory) const {
  const VkMemoryGetFdInfoKHR request{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, memory,
                                     kOpaqueMemory};
  int descriptor = -1;
  check_vulkan(DEVICE_FUNCTION(vkGetMemoryFdKHR)(device_, &request, &descriptor));
  return descriptor;
}

int Vulkan::descriptor_of(VkSemaphore semaphore) const {
  const VkSemaphoreGetFdInfoKHR request{VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, nullptr,
                                        semaphore, kOpaqueSemaphore};
  int descriptor = -1;
  check_vulkan(DEVICE_FUNCTION(vkGetSemaphoreFdKHR)(device_, &request, &descriptor));
  return descriptor;
}

void Vulkan::submit(VkSemaphore wait, const Record& record, VkSemaphore signal) {
  const VkCommandBufferAllocateInfo wanted{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = pool_,
                                           .commandBufferCount = 1};
  VkCommandBuffer commands = nullptr;
  check_vulkan(vkAllocateCommandBuffers(device_, &wanted, &commands));
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check_vulkan(vkBeginCommandBuffer(commands, &begin));
  record(commands);
  const VkMemoryBarrier visible{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_MEMORY_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                       &visible, 0, nullptr, 0, nullptr);
  check_vulkan(vkEndCommandBuffer(commands));

  std::vector<VkSemaphore> waits{wait, pause_};
  std::erase(waits, nullptr);
  const std::vector<VkPipelineStageFlags> stages(waits.size(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
  const std::vector<std::uint64_t> values(waits.size(), 1);
  const VkTimelineSemaphoreSubmitInfo timeline{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .waitSemaphoreValueCount = static_cast<std::uint32_t>(values.size()),
      .pWaitSemaphoreValues = values.data()};
  const VkSubmitInfo batch{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .pNext = &timeline,
                           .waitSemaphoreCount = timeline.waitSemaphoreValueCount,
                           .pWaitSemaphores = waits.data(),
                           .pWaitDstStageMask = stages.data(),
                           .commandBufferCount = 1,
                           .pCommandBuffers = &commands,
                           .signalSemaphoreCount = signal != nullptr ? 1U : 0U,
                           .pSignalSemaphores = &signal};
  check_vulkan(vkQueueSubmit(queue_, 1, &batch, nullptr));
}

void Vulkan::finish() const {
  check_vulkan(vkQueueWaitIdle(queue_));
}

void Vulkan::pause() {
  const VkSemaphoreTypeCreateInfo timeline{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                           .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  pause_ = make_semaphore(&timeline);
  paused_ = true;
  const VkSemaphoreSignalInfo signal{VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, nullptr, pause_, 1};
  resumed_ = std::async(std::launch::async, [=, this, asked = resume_.get_future()] {
    asked.wait_for(std::chrono::seconds(15));
    paused_ = false;
    vkSignalSemaphore(device_, &signal);
  });
}

void Vulkan::resume() {
  if (std::exchange(pause_, nullptr) == nullptr) return;
  resume_.set_value();
  resumed_.get();
}

}  // namespace culvert::test

// Vulkan and an OpenCL kernel take turns on one buffer, under two semaphores. In each round Vulkan
// copies a value in from the host, the kernel triples it, and Vulkan copies it out to be checked.
// It uses only Khronos's extensions, so it runs on any driver that has them.
//
//   cc vulkan_sharing.c -lOpenCL -lvulkan -o vulkan_sharing && ./vulkan_sharing [ROUNDS]

#include "sharing.h"

// After the header that chooses OpenCL's version.
#include <CL/cl_ext.h>
#include <string.h>
#include <vulkan/vulkan.h>

enum { kCount = 1024, kBytes = kCount * sizeof(cl_uint) };

static const char* const kSource =
    "kernel void triple(global uint* values) { values[get_global_id(0)] *= 3; }";

typedef struct {
  VkBuffer handle;
  VkDeviceMemory memory;
} Buffer;

typedef struct {
  VkPhysicalDevice physical;
  VkDevice device;
  VkQueue queue;
  Buffer shared;
  cl_uint* host;
  VkCommandBuffer copy_in, copy_out;
  VkSemaphore copied, tripled;
} Vulkan;

typedef struct {
  cl_command_queue queue;
  cl_kernel kernel;
  cl_mem shared;
  cl_semaphore_khr copied, tripled;
  clEnqueueWaitSemaphoresKHR_fn wait;
  clEnqueueSignalSemaphoresKHR_fn signal;
  clEnqueueAcquireExternalMemObjectsKHR_fn acquire;
  clEnqueueReleaseExternalMemObjectsKHR_fn release;
} OpenCl;

typedef struct {
  Vulkan vulkan;
  OpenCl opencl;
} Both;

/// The two APIs know a GPU by the same UUID.
static VkPhysicalDevice find_same_gpu(cl_device_id device) {
  cl_uchar uuid[CL_UUID_SIZE_KHR];
  CHECK(clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof uuid, uuid, NULL));
  const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_1};
  const VkInstanceCreateInfo wanted = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application};
  VkInstance instance;
  CHECK(vkCreateInstance(&wanted, NULL, &instance));
  VkPhysicalDevice all[64];
  uint32_t count = 64;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, all));
  for (uint32_t index = 0; index < count; ++index) {
    VkPhysicalDeviceIDProperties identity = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                              &identity};
    vkGetPhysicalDeviceProperties2(all[index], &properties);
    if (memcmp(identity.deviceUUID, uuid, sizeof uuid) == 0) return all[index];
  }
  require(0, "Vulkan does not know the OpenCL device");
  return NULL;
}

/// Either on the GPU and exported, or the host's.
static Buffer make_buffer(const Vulkan* vulkan, int exported) {
  const VkExternalMemoryBufferCreateInfo external = {
      VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
      .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  const VkBufferCreateInfo wanted = {
      VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, exported ? &external : NULL, .size = kBytes,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  Buffer buffer;
  CHECK(vkCreateBuffer(vulkan->device, &wanted, NULL, &buffer.handle));

  VkMemoryRequirements needs;
  VkPhysicalDeviceMemoryProperties offered;
  vkGetBufferMemoryRequirements(vulkan->device, buffer.handle, &needs);
  vkGetPhysicalDeviceMemoryProperties(vulkan->physical, &offered);
  const VkMemoryPropertyFlags flags =
      exported ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
               : VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1) ||
         (offered.memoryTypes[type].propertyFlags & flags) != flags) {
    require(++type < offered.memoryTypeCount, "No type of memory suits the buffer");
  }
  const VkExportMemoryAllocateInfo export = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                             .handleTypes = external.handleTypes};
  const VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                           exported ? &export : NULL, needs.size, type};
  CHECK(vkAllocateMemory(vulkan->device, &allocation, NULL, &buffer.memory));
  CHECK(vkBindBufferMemory(vulkan->device, buffer.handle, buffer.memory, 0));
  return buffer;
}

/// Hands the shared buffer from one queue family to another: ours is 0, and OpenCL is external.
static void hand_over(VkCommandBuffer commands, VkBuffer shared, uint32_t from, uint32_t to) {
  const VkBufferMemoryBarrier barrier = {VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                         .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                         .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT,
                                         .srcQueueFamilyIndex = from,
                                         .dstQueueFamilyIndex = to,
                                         .buffer = shared,
                                         .size = kBytes};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0,
                       0, NULL, 1, &barrier, 0, NULL);
}

static void record_copies(Vulkan* vulkan, VkBuffer host) {
  const VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
  VkCommandBufferAllocateInfo one = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                     .commandBufferCount = 1};
  const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  const VkBufferCopy whole = {0, 0, kBytes};
  const VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL,
                                   VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
  CHECK(vkCreateCommandPool(vulkan->device, &pool, NULL, &one.commandPool));

  CHECK(vkAllocateCommandBuffers(vulkan->device, &one, &vulkan->copy_in));
  CHECK(vkBeginCommandBuffer(vulkan->copy_in, &begin));
  vkCmdCopyBuffer(vulkan->copy_in, host, vulkan->shared.handle, 1, &whole);
  hand_over(vulkan->copy_in, vulkan->shared.handle, 0, VK_QUEUE_FAMILY_EXTERNAL);
  CHECK(vkEndCommandBuffer(vulkan->copy_in));

  CHECK(vkAllocateCommandBuffers(vulkan->device, &one, &vulkan->copy_out));
  CHECK(vkBeginCommandBuffer(vulkan->copy_out, &begin));
  hand_over(vulkan->copy_out, vulkan->shared.handle, VK_QUEUE_FAMILY_EXTERNAL, 0);
  vkCmdCopyBuffer(vulkan->copy_out, vulkan->shared.handle, host, 1, &whole);
  vkCmdPipelineBarrier(vulkan->copy_out, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                       0, 1, &to_host, 0, NULL, 0, NULL);
  CHECK(vkEndCommandBuffer(vulkan->copy_out));
}

static Vulkan start_vulkan(cl_device_id device) {
  Vulkan vulkan = {find_same_gpu(device)};
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueCount = 1, .pQueuePriorities = &priority};
  const char* extensions[] = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                              VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
  const VkDeviceCreateInfo wanted = {
      VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
      .enabledExtensionCount = 2, .ppEnabledExtensionNames = extensions};
  CHECK(vkCreateDevice(vulkan.physical, &wanted, NULL, &vulkan.device));
  vkGetDeviceQueue(vulkan.device, 0, 0, &vulkan.queue);

  vulkan.shared = make_buffer(&vulkan, 1);
  const Buffer host = make_buffer(&vulkan, 0);
  CHECK(vkMapMemory(vulkan.device, host.memory, 0, kBytes, 0, (void**)&vulkan.host));
  record_copies(&vulkan, host.handle);

  const VkExportSemaphoreCreateInfo export = {
      VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
      .handleTypes = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
  const VkSemaphoreCreateInfo semaphore = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &export};
  CHECK(vkCreateSemaphore(vulkan.device, &semaphore, NULL, &vulkan.copied));
  CHECK(vkCreateSemaphore(vulkan.device, &semaphore, NULL, &vulkan.tripled));
  return vulkan;
}

// OpenCL takes over each descriptor that it imports.

static cl_mem import_buffer(cl_context context, const Vulkan* vulkan) {
  const VkMemoryGetFdInfoKHR request = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL,
                                        vulkan->shared.memory,
                                        VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
  const PFN_vkGetMemoryFdKHR get =
      (PFN_vkGetMemoryFdKHR)vkGetDeviceProcAddr(vulkan->device, "vkGetMemoryFdKHR");
  int descriptor;
  CHECK(get(vulkan->device, &request, &descriptor));
  const cl_mem_properties list[] = {CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, descriptor, 0};
  cl_int code;
  cl_mem buffer =
      clCreateBufferWithProperties(context, list, CL_MEM_READ_WRITE, kBytes, NULL, &code);
  check(code, "clCreateBufferWithProperties");
  return buffer;
}

static cl_semaphore_khr import_semaphore(cl_platform_id platform, cl_context context,
                                         VkDevice device, VkSemaphore theirs) {
  const VkSemaphoreGetFdInfoKHR request = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL,
                                           theirs, VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
  const PFN_vkGetSemaphoreFdKHR get =
      (PFN_vkGetSemaphoreFdKHR)vkGetDeviceProcAddr(device, "vkGetSemaphoreFdKHR");
  int descriptor;
  CHECK(get(device, &request, &descriptor));
  const cl_semaphore_properties_khr list[] = {CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR,
                                              CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, descriptor, 0};
  cl_int code;
  cl_semaphore_khr ours = FIND(platform, clCreateSemaphoreWithPropertiesKHR)(context, list, &code);
  check(code, "clCreateSemaphoreWithPropertiesKHR");
  return ours;
}

static OpenCl start_opencl(cl_platform_id platform, cl_device_id device, const Vulkan* vulkan) {
  OpenCl opencl = {.wait = FIND(platform, clEnqueueWaitSemaphoresKHR),
                   .signal = FIND(platform, clEnqueueSignalSemaphoresKHR),
                   .acquire = FIND(platform, clEnqueueAcquireExternalMemObjectsKHR),
                   .release = FIND(platform, clEnqueueReleaseExternalMemObjectsKHR)};
  cl_int code;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
  check(code, "clCreateContext");
  opencl.queue = clCreateCommandQueueWithProperties(context, device, NULL, &code);
  check(code, "clCreateCommandQueueWithProperties");
  opencl.kernel = build_kernel(context, kSource);
  opencl.shared = import_buffer(context, vulkan);
  opencl.copied = import_semaphore(platform, context, vulkan->device, vulkan->copied);
  opencl.tripled = import_semaphore(platform, context, vulkan->device, vulkan->tripled);
  CHECK(clSetKernelArg(opencl.kernel, 0, sizeof(cl_mem), &opencl.shared));
  return opencl;
}

/// Each signal is submitted before its wait, as binary semaphores require.
static void take_turns(void* state, int number) {
  const Vulkan* vulkan = &((Both*)state)->vulkan;
  const OpenCl* opencl = &((Both*)state)->opencl;
  for (cl_uint index = 0; index < kCount; ++index) vulkan->host[index] = number + index;
  const VkSubmitInfo first = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                              .pCommandBuffers = &vulkan->copy_in, .signalSemaphoreCount = 1,
                              .pSignalSemaphores = &vulkan->copied};
  CHECK(vkQueueSubmit(vulkan->queue, 1, &first, NULL));

  const size_t count = kCount;
  CHECK(opencl->wait(opencl->queue, 1, &opencl->copied, NULL, 0, NULL, NULL));
  CHECK(opencl->acquire(opencl->queue, 1, &opencl->shared, 0, NULL, NULL));
  CHECK(
      clEnqueueNDRangeKernel(opencl->queue, opencl->kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
  CHECK(opencl->release(opencl->queue, 1, &opencl->shared, 0, NULL, NULL));
  CHECK(opencl->signal(opencl->queue, 1, &opencl->tripled, NULL, 0, NULL, NULL));
  CHECK(clFlush(opencl->queue));

  const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
  const VkSubmitInfo second = {
      VK_STRUCTURE_TYPE_SUBMIT_INFO, .waitSemaphoreCount = 1, .pWaitSemaphores = &vulkan->tripled,
      .pWaitDstStageMask = &stage,   .commandBufferCount = 1, .pCommandBuffers = &vulkan->copy_out};
  CHECK(vkQueueSubmit(vulkan->queue, 1, &second, NULL));
  CHECK(vkQueueWaitIdle(vulkan->queue));
  for (cl_uint index = 0; index < kCount; ++index) {
    require(vulkan->host[index] == 3 * (number + index), "Vulkan read a wrong value");
  }
}

int main(int argc, char** argv) {
  cl_platform_id platform = first_platform();
  cl_device_id device;
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL));
  Both both = {start_vulkan(device)};
  both.opencl = start_opencl(platform, device, &both.vulkan);
  play(argc, argv, take_turns, &both);
  CHECK(clFinish(both.opencl.queue));
  return EXIT_SUCCESS;
}

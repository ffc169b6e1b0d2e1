// cl_khr_external_memory, and the other properties of memory objects.

#include "icd/external_memory.hpp"

#include <unistd.h>

#include <climits>

#include "icd/memory_checks.hpp"
#include "icd/properties.hpp"

using namespace culvert;
using namespace culvert::icd;

namespace culvert::icd {

std::size_t checked_only_device(const Context& context, std::span<const cl_properties> list) {
  require(list.size() == 1, CL_INVALID_DEVICE,
          "the list has {} devices, and what is shared belongs to one", list.size());
  return checked_device_index(context, reinterpret_cast<cl_device_id>(list[0]));
}

int checked_descriptor(cl_properties value) {
  require(value <= INT_MAX, CL_INVALID_VALUE, "{} is not a file descriptor",
          static_cast<std::int64_t>(value));
  return static_cast<int>(value);
}

void take_over(int descriptor) noexcept {
  close(descriptor);
}

MemoryProperties checked_memory_properties(const Context& context, const cl_mem_properties* list,
                                           cl_mem_flags flags) {
  MemoryProperties properties;
  std::optional<int> descriptor;
  std::optional<std::span<const cl_properties>> devices;
  const auto is_list = [](auto name) { return name == CL_MEM_DEVICE_HANDLE_LIST_KHR; };
  properties.list = read_nested_properties(list, is_list, [&](auto name, auto values) {
    switch (name) {
      case CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT:
        properties.addressable = values[0] != CL_FALSE;
        return true;
      case CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR:
        descriptor = checked_descriptor(values[0]);
        return true;
      case CL_MEM_DEVICE_HANDLE_LIST_KHR: devices = values; return true;
      default: return false;
    }
  });
  require(descriptor || !devices, CL_INVALID_PROPERTY,
          "CL_MEM_DEVICE_HANDLE_LIST_KHR is given without an external handle");
  if (!descriptor) return properties;
  require(!(flags & kHostPointerFlags), CL_INVALID_VALUE,
          "an external handle excludes the CL_MEM_*_HOST_PTR flags");
  require(devices || context.devices().size() == 1, CL_INVALID_DEVICE,
          "external memory belongs to one device, which CL_MEM_DEVICE_HANDLE_LIST_KHR must name");
  properties.import = {*descriptor, devices ? checked_only_device(context, *devices) : 0};
  return properties;
}

}  // namespace culvert::icd

namespace {

/// Imported memory is always mapped and coherent, so acquiring and releasing it are only order.
void enqueue_handover(cl_command_queue queue_handle, cl_command_type type, cl_uint count,
                      const cl_mem* handles, cl_uint wait_count, const cl_event* wait_list,
                      cl_event* event) {
  Queue& queue = unwrap(queue_handle);
  checked_list(count, handles, "mem_objects");
  for (cl_mem handle : std::span(handles, count)) {
    const Memory& memory = in_context(queue.context(), unwrap(handle));
    const runtime::Loan* loan = memory.description().loan.get();
    require(loan != nullptr && loan->lender() == runtime::Loan::Lender::vulkan,
            CL_INVALID_MEM_OBJECT, "the memory object was not made from an external handle");
    loan->require_device(queue.device_index());
  }
  const Command command = checked_command(queue, type, wait_count, wait_list, event);
  require_no_failed_wait(command);
  queue.enqueue(command, [](Submission&) {});
}

}  // namespace

cl_int clEnqueueAcquireExternalMemObjectsKHR(cl_command_queue queue, cl_uint count,
                                             const cl_mem* handles, cl_uint wait_count,
                                             const cl_event* wait_list, cl_event* event) {
  return entry([&] {
    enqueue_handover(queue, CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR, count, handles, wait_count,
                     wait_list, event);
  });
}

cl_int clEnqueueReleaseExternalMemObjectsKHR(cl_command_queue queue, cl_uint count,
                                             const cl_mem* handles, cl_uint wait_count,
                                             const cl_event* wait_list, cl_event* event) {
  return entry([&] {
    enqueue_handover(queue, CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR, count, handles, wait_count,
                     wait_list, event);
  });
}

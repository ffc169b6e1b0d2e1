#include "icd/handles.hpp"

namespace culvert::icd {

Buffer& unwrap_buffer(cl_mem handle) {
  Memory& memory = unwrap(handle);
  require(memory.is_buffer(), CL_INVALID_MEM_OBJECT, "the memory object is not a buffer");
  return static_cast<Buffer&>(memory);
}

std::size_t checked_device_index(const Context& context, cl_device_id handle) {
  const std::optional<std::size_t> index = context.index_of(unwrap(handle));
  require(index.has_value(), CL_INVALID_DEVICE, "the device is not one of the context's");
  return *index;
}

Command checked_command(const Queue& queue, cl_command_type type, cl_uint wait_count,
                        const cl_event* wait_list, cl_event* event, cl_bool blocking) {
  require((wait_count > 0) == (wait_list != nullptr), CL_INVALID_EVENT_WAIT_LIST,
          "the wait list is {}, but its length is {}", wait_list ? "given" : "null", wait_count);
  const std::span waits(wait_list, wait_count);
  for (cl_event wait : waits) {
    in_context(queue.context(), unwrap_as<Event>(wait, CL_INVALID_EVENT_WAIT_LIST));
  }
  return {type, waits, event, blocking != CL_FALSE};
}

}  // namespace culvert::icd

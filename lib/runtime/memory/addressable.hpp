#pragma once

// The buffers whose device addresses the application holds. A kernel that is given such an address
// must still bring the buffer to its device and keep it alive, so an address leads back to its
// buffer. All devices share one address space. Thread-safe.

#include "lib/runtime/memory/buffer.hpp"

namespace culvert::runtime {

/// Makes the buffer's copy on every device, and lists them until it is destroyed.
void make_addressable(Buffer& buffer);

/// Its address on each of the context's devices; none unless it or its parent was made addressable.
std::vector<CUdeviceptr> device_addresses(const Buffer& buffer);

/// The addressable buffer of the context that holds the address, or null.
Memory::Weak find_addressable(const Context& context, CUdeviceptr address);

}  // namespace culvert::runtime

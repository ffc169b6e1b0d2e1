#pragma once

// Culvert as a shared library in this process.

#include <cstdint>
#include <string>

namespace culvert::test {

std::string driver_path();

/// Makes the driver's `nth` allocation of host memory from now fail; 0 cancels that. Returns false
/// if the driver does not call malloc itself, as under a sanitizer.
bool fail_host_allocation(std::uint64_t nth);

/// How many have been made to fail.
std::uint64_t failed_host_allocations();

}  // namespace culvert::test

#include "tests/support/driver_library.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <span>

#include "tests/support/fixture.hpp"

namespace culvert::test {
namespace {

std::atomic<std::int64_t> countdown = 0;
std::atomic<std::uint64_t> failures = 0;

void* allocate_or_fail(std::size_t size) {
  if (countdown.fetch_sub(1) != 1) return std::malloc(size);
  ++failures;
  return nullptr;
}

/// Replaces the driver's own pointers to malloc, and no other library's. Returns how many it had.
int redirect_malloc(dl_phdr_info* library, std::size_t /*size*/, void* path) {
  if (*static_cast<const std::string*>(path) != library->dlpi_name) return 0;
  const void* original = dlsym(RTLD_DEFAULT, "malloc");
  const std::uintptr_t page = getpagesize();
  int found = 0;
  for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    auto* first = reinterpret_cast<void**>(library->dlpi_addr + segment.p_vaddr);
    for (void*& word : std::span(first, segment.p_filesz / sizeof(void*))) {
      if (word != original) continue;
      mprotect(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(&word) / page * page), page,
               PROT_READ | PROT_WRITE);
      word = reinterpret_cast<void*>(allocate_or_fail);
      ++found;
    }
  }
  return found;
}

}  // namespace

std::string driver_path() {
  // A handle's first word points to the dispatch table, whose functions lie in the library.
  Dl_info found{};
  dladdr(**reinterpret_cast<void***>(platform()), &found);
  return found.dli_fname;
}

bool fail_host_allocation(std::uint64_t nth) {
  static const bool redirected = [] {
    if (dlsym(RTLD_DEFAULT, "__sanitizer_get_allocated_size") != nullptr) return false;
    std::string path = driver_path();
    return dl_iterate_phdr(redirect_malloc, &path) > 0;
  }();
  countdown = static_cast<std::int64_t>(nth);
  return redirected;
}

std::uint64_t failed_host_allocations() {
  return failures;
}

}  // namespace culvert::test

// The C++ library's std::random_device refers to arc4random, which glibc has only from 2.36 on.
// With a definition of its own, the compiler also starts on 2.35, which Ubuntu 22.04 has.

#include <unistd.h>

#include <cstdint>
#include <cstdlib>

extern "C" std::uint32_t arc4random() noexcept {
  std::uint32_t bits = 0;
  if (getentropy(&bits, sizeof(bits)) != 0) std::abort();
  return bits;
}

#include "lib/support/log.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <iterator>

#include "lib/support/error.hpp"
#include "lib/support/settings.hpp"

namespace culvert {
namespace {

constexpr int kNowhere = -1;

int open_log() noexcept {
  const std::string& where = settings().log;
  if (where.empty() || where == "0") return kNowhere;
  if (where == "1") return STDERR_FILENO;
  return open(where.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

int log_descriptor() noexcept {
  static const int descriptor = open_log();
  return descriptor;
}

void write_line(int descriptor, std::string_view message) noexcept {
  const auto part = [](std::string_view text) {
    return iovec{const_cast<char*>(text.data()), text.size()};
  };
  const iovec parts[] = {part("culvert: "), part(message), part("\n")};
  [[maybe_unused]] const ssize_t written = writev(descriptor, parts, std::size(parts));
}

}  // namespace

void log_line(std::string_view message) noexcept {
  if (log_descriptor() != kNowhere) write_line(log_descriptor(), message);
}

void log_current_failure() noexcept {
  log_line(current_failure().message);
}

void report_line(std::string_view message) noexcept {
  write_line(STDERR_FILENO, message);
  if (log_descriptor() != STDERR_FILENO) log_line(message);
}

}  // namespace culvert

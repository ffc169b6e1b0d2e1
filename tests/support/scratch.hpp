#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace culvert::test {

/// A new empty folder, which is removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path() const { return path_; }
  std::string path(std::string_view name) const { return path_ / name; }

  /// Writes a file, with any folders that its name needs, and returns its path.
  std::string write(std::string_view name, std::string_view contents) const;
  /// Writes a shell script that can be run, and returns its path.
  std::string write_script(std::string_view name, std::string_view commands) const;

 private:
  std::filesystem::path path_;
};

/// A path relative to the folder of the running test program.
std::filesystem::path beside_tests(std::string_view name);

/// The contents of a file; empty if there is none.
std::string contents_of(const std::filesystem::path& path);

}  // namespace culvert::test

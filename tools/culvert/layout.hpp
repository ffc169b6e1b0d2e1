#pragma once

#include <filesystem>

namespace culvert::command {

/// Where Culvert's parts are. They are found from this program's own path, so that a build tree or
/// an installation may be moved.
struct Layout {
  std::filesystem::path driver;
  std::filesystem::path simulator;
};

Layout find_layout();

}  // namespace culvert::command

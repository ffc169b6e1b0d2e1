#include "icd/identity.hpp"

#include <fmt/core.h>

#include "lib/binary/spirv_environment.hpp"
#include "lib/support/settings.hpp"
#include "lib/support/version.hpp"

namespace culvert::icd {
namespace {

std::vector<cl_name_version> list_features(bool language_features) {
  std::vector<cl_name_version> list;
  for (const binary::Feature& feature : binary::features()) {
    if ((feature.kind == binary::Feature::Kind::language_feature) != language_features) continue;
    list.push_back(
        name_version(feature.name, CL_MAKE_VERSION(feature.major, feature.minor, feature.patch)));
  }
  return list;
}

}  // namespace

bool passes_for_nvidia() {
  return settings().identity == "nvidia";
}

std::string version_string() {
  return fmt::format("OpenCL {}.{} CUDA Culvert {}", CL_VERSION_MAJOR(kOpenClVersion),
                     CL_VERSION_MINOR(kOpenClVersion), version());
}

cl_name_version name_version(std::string_view name, cl_version version) {
  cl_name_version entry{version, {}};
  name.copy(entry.name, sizeof entry.name - 1);
  return entry;
}

std::vector<cl_name_version> extension_list() {
  return list_features(false);
}

std::vector<cl_name_version> language_feature_list() {
  return list_features(true);
}

std::string extension_string() {
  std::string text;
  for (const cl_name_version& extension : extension_list()) {
    if (!text.empty()) text += ' ';
    text += extension.name;
  }
  return text;
}

std::vector<cl_name_version> language_list() {
  std::vector<cl_name_version> list;
  for (const auto& [major, minor] : {std::pair{1, 0}, {1, 1}, {1, 2}, {3, 0}, {3, 1}}) {
    const cl_version version = CL_MAKE_VERSION(major, minor, 0);
    if (version <= kOpenClVersion) list.push_back(name_version("OpenCL C", version));
  }
  return list;
}

std::vector<cl_name_version> intermediate_language_list() {
  std::vector<cl_name_version> list;
  for (unsigned minor = 0; minor <= binary::kNewestSpirvMinor; ++minor) {
    list.push_back(name_version("SPIR-V", CL_MAKE_VERSION(1, minor, 0)));
  }
  return list;
}

std::string intermediate_language_string() {
  std::string text;
  for (const cl_name_version& language : intermediate_language_list()) {
    text += fmt::format("{}{}_{}.{}", text.empty() ? "" : " ", language.name,
                        CL_VERSION_MAJOR(language.version), CL_VERSION_MINOR(language.version));
  }
  return text;
}

}  // namespace culvert::icd

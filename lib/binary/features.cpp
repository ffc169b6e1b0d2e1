#include "lib/binary/features.hpp"

#include <algorithm>

namespace culvert::binary {
namespace {

using enum Feature::Kind;

constexpr Feature kFeatures[] = {
    {"cl_khr_icd", api_extension},
    {"cl_khr_create_command_queue", api_extension},
    {"cl_khr_device_uuid", api_extension},
    {"cl_khr_extended_versioning", api_extension},
    {"cl_khr_pci_bus_info", api_extension},
    {"cl_khr_priority_hints", api_extension},
    {"cl_khr_suggested_local_work_size", api_extension},

    {"cl_khr_3d_image_writes", language_extension},
    {"cl_khr_depth_images", language_extension},
    {"cl_khr_image2d_from_buffer", language_extension},
    {"cl_khr_byte_addressable_store", language_extension},
    {"cl_khr_fp64", language_extension},
    {"cl_khr_global_int32_base_atomics", language_extension},
    {"cl_khr_global_int32_extended_atomics", language_extension},
    {"cl_khr_local_int32_base_atomics", language_extension},
    {"cl_khr_local_int32_extended_atomics", language_extension},
    {"cl_khr_int64_base_atomics", language_extension},
    {"cl_khr_int64_extended_atomics", language_extension},

    {"cl_nv_compiler_options", language_extension},
    {"cl_nv_create_buffer", language_extension},
    {"cl_nv_device_attribute_query", language_extension},
    {"cl_nv_kernel_attribute", language_extension},
    {"cl_nv_pragma_unroll", language_extension},

    {"__opencl_c_3d_image_writes", language_feature, 3},
    {"__opencl_c_images", language_feature, 3},
    {"__opencl_c_read_write_images", language_feature, 3},
    {"__opencl_c_fp64", language_feature, 3},
    {"__opencl_c_generic_address_space", language_feature, 3},
    {"__opencl_c_int64", language_feature, 3},
    {"__opencl_c_program_scope_global_variables", language_feature, 3},
};

}  // namespace

std::span<const Feature> features() noexcept {
  return kFeatures;
}

bool has_feature(std::string_view name) noexcept {
  return std::ranges::find(kFeatures, name, &Feature::name) != std::end(kFeatures);
}

}  // namespace culvert::binary

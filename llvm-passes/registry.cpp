#include "llvm-passes/registry.hpp"

namespace culvert::passes {
namespace {

template <void (*lowering)(llvm::Module&)>
void on_module(llvm::Module& module, binary::Executable&) {
  lowering(module);
}

template <void (*lowering)(llvm::Function&)>
void on_functions(llvm::Module& module, binary::Executable&) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) lowering(function);
  }
}

constexpr Pass kPasses[] = {
    {"culvert-describe-kernels", describe_kernels},
    {"culvert-retarget", on_module<retarget>},
    {"culvert-build-entries", build_entries},
    {"culvert-rename-symbols", rename_symbols},
    {"culvert-promote-volatile-scalars", on_module<promote_volatile_scalars>},
    {"culvert-inline-functions", on_module<inline_functions>},
    {"culvert-specialize-images", specialize_images},
    {"culvert-lower-work-items", lower_work_items},
    {"culvert-narrow-indices", on_module<narrow_indices>},
    {"culvert-keep-clamps-outermost", on_module<keep_clamps_outermost>},
    {"culvert-lower-address-queries", on_module<lower_address_queries>},
    {"culvert-lower-printf", lower_printf},
    {"culvert-classify-assembly", on_module<classify_assembly>},
    {"culvert-scope-restrict", scope_restrict},
    {"culvert-hint-unrolling", on_functions<hint_unrolling>},
    {"culvert-version-short-loops", on_functions<version_short_loops>},
    {"culvert-check-definitions", on_module<check_definitions>},
    {"culvert-relax-immediates", on_module<relax_immediates>},
    {"culvert-approximate-division", on_module<approximate_division>},
    {"culvert-skip-denormal-scaling", on_module<skip_denormal_scaling>},
    {"culvert-rejoin-bit-selects", on_module<rejoin_bit_selects>},
    {"culvert-rejoin-multiply-adds", on_module<rejoin_multiply_adds>},
    {"culvert-keep-indices-whole", on_module<keep_indices_whole>},
    {"culvert-hoist-local-loads", on_module<hoist_local_loads>},
    {"culvert-mark-read-only-loads", on_module<mark_read_only_loads>},
    {"culvert-unroll-strided-reads", on_module<unroll_strided_reads>},
    {"culvert-expand-block-copies", on_module<expand_block_copies>},
    {"culvert-pad-variables", on_module<pad_variables>},
    {"culvert-place-constants", on_module<place_constants>},
    {"culvert-lower-null-pointers", on_module<lower_null_pointers>},
    {"culvert-place-local-memory", place_local_memory},
    {"culvert-split-long-blocks", on_module<split_long_blocks>},
    {"culvert-describe-effects", describe_effects},
    {"culvert-append-hidden-arguments", append_hidden_arguments},
    {"culvert-anchor-local-addresses", on_module<anchor_local_addresses>},
};

}  // namespace

std::span<const Pass> registry() {
  return kPasses;
}

}  // namespace culvert::passes

#pragma once

// What the library may ask about a build. The linker replaces each call by its answer, and removes
// the branches that the answer rules out.

#define SETTING(name) __attribute__((const)) int name() asm("__culvert_" #name)

namespace settings {

SETTING(architecture);  ///< As __CUDA_ARCH__ has it, such as 900.
SETTING(flush_denormals);
SETTING(relaxed_math);

}  // namespace settings

#undef SETTING

; The local memory of work_groups.clcpp. OpenCL C allows local variables only in kernels.

target triple = "nvptx64-nvidia-cuda"

@slots = internal addrspace(3) global [64 x i64] poison, align 8

define ptr addrspace(3) @__culvert_work_group_scratch() nounwind memory(none) {
  ret ptr addrspace(3) @slots
}

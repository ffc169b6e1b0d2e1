// RUN: culvert compile %s --options "-D KNOWN -Werror" 2>&1 | not grep -E "warning|error"
// RUN: culvert compile %s 2>&1 | grep "warning: unsupported OpenCL extension 'cl_amd_printf'"
// RUN: culvert compile %s --options -w 2>&1 | not grep warning
// RUN: not culvert compile %s --options -Werror 2>&1 | grep "error: unsupported OpenCL extension"

#ifdef KNOWN
#pragma OPENCL EXTENSION all : disable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_icd : enable
#pragma OPENCL EXTENSION cl_khr_subgroup_ballot : enable
#pragma OPENCL EXTENSION cl_nv_pragma_unroll : enable
#else
#pragma OPENCL EXTENSION cl_amd_printf : enable
#endif

kernel void k(global int* out) {
  *out = 1;
}

// A vector moves whole only where its alignment is known.

// RUN: culvert compile %s --options -cl-std=CL1.2 | FileCheck %s
// RUN: culvert compile %s --options -cl-std=CL3.0 | FileCheck %s

// CHECK-LABEL: .entry alignment(
// CHECK-COUNT-4: ld.global.b32
// CHECK: st.global.v4.b32
kernel void alignment(global float* loose, global float4* aligned, int index) {
  vstore4(vload4(index, loose), index, (global float*)aligned);
}

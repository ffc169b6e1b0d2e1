// Inline PTX names a special register with one percent sign or two, however the statement begins.
// RUN: culvert compile %s | FileCheck %s

// CHECK: , %laneid;
// CHECK: , %warpid;
// CHECK: , %smid;
// CHECK: mov.u32 %kept, %nsmid;
kernel void k(global uint* out) {
  asm volatile("mov.u32 %0, %laneid;" : "=r"(out[0]));
  asm volatile("mov.u32 %0, %%warpid;" : "=r"(out[1]));
  __asm__ __inline__ __volatile__("mov.u32 %0, %smid;" : "=r"(out[2]));
  asm(".reg .u32 %kept; mov.u32 %kept, %nsmid;");
}

// Every atomic carries its order and its scope into the PTX.

// RUN: culvert compile %s --arch sm_90 --options -cl-std=CL3.0 | FileCheck %s

// CHECK-LABEL: .entry ordered(
// CHECK-NOT: fence
// CHECK: atom.acquire.gpu.add.u32
// CHECK: atom.release.sys.max.s32
// CHECK: atom.acq_rel.cta.exch.b32
// CHECK: atom.relaxed.sys.or.b32
// CHECK: ld.acquire.gpu.b32
// CHECK: st.release.cta.b32
// CHECK-NOT: fence
kernel void ordered(global atomic_int* x) {
  atomic_fetch_add_explicit(x, 1, memory_order_acquire);
  atomic_fetch_max_explicit(x, 1, memory_order_release, memory_scope_all_devices);
  atomic_exchange_explicit(x, 1, memory_order_acq_rel, memory_scope_work_group);
  atomic_fetch_or_explicit(x, 1, memory_order_relaxed, memory_scope_all_devices);
  const int value = atomic_load_explicit(x, memory_order_acquire);
  atomic_store_explicit(x, value, memory_order_release, memory_scope_sub_group);
}

// CHECK-LABEL: .entry sequential(
// CHECK: fence.sc.gpu
// CHECK: atom.acq_rel.gpu.add.f32
// CHECK: fence.sc.cta
// CHECK: ld.acquire.cta.b64
kernel void sequential(global atomic_float* x, local atomic_long* y) {
  atomic_fetch_add(x, 1.0f);
  atomic_load_explicit(y, memory_order_seq_cst, memory_scope_work_group);
}

// A comparison that may fail with acquire, and succeed with release, needs both.
// CHECK-LABEL: .entry compared(
// CHECK: atom.acq_rel.gpu.cas.b32
kernel void compared(global atomic_int* x, int guess) {
  atomic_compare_exchange_strong_explicit(x, &guess, 1, memory_order_release, memory_order_acquire);
}

// CHECK-LABEL: .entry relaxed(
// CHECK: atom{{(.relaxed.gpu)?}}.shared.add.u32
// CHECK: atom.relaxed.gpu.global.cas.b32
kernel void relaxed(local atomic_int* x, global int* y) {
  atomic_cmpxchg(y, atomic_fetch_add_explicit(x, 1, memory_order_relaxed), 2);
}

// CHECK-LABEL: .entry fences(
// CHECK: fence.acq_rel.cta
// CHECK: bar.warp.sync
// CHECK: fence.acq_rel.gpu
// CHECK: fence.sc.sys
kernel void fences() {
  mem_fence(CLK_LOCAL_MEM_FENCE);
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_all_devices);
}

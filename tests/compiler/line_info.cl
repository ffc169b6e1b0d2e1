// RUN: culvert compile %s --options -g | FileCheck %s
// RUN: culvert compile %s --options -nv-line-info | FileCheck %s
// RUN: CULVERT_LINE_INFO=1 culvert compile %s | FileCheck %s
// RUN: culvert compile %s | not grep -F .loc

// With `debug` in the target, the assembler would stop optimising.
// CHECK: .target sm_{{[0-9]+$}}

void store(global int* out, int value) {
  // CHECK: .loc [[FILE:[0-9]+]] [[@LINE+2]] {{[0-9]+}}
  // CHECK-NEXT: st.global
  *out = value;
}

kernel void k(global int* out, int value) {
  store(out, value);
}

// CHECK: .file [[FILE]] "{{.*}}line_info.cl"

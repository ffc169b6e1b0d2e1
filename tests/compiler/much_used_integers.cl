// A program that uses one integer very often is optimised under another data layout. It must get
// its own back, and still address every element from one base.
// RUN: culvert compile %s --arch sm_90 --emit ir | FileCheck %s --check-prefix=IR
// RUN: culvert compile %s --arch sm_90 | FileCheck %s

#define STORE_1(k) out[i + (k)] = (k);
#define STORE_4(k) STORE_1(k + 0) STORE_1(k + 1) STORE_1(k + 2) STORE_1(k + 3)
#define STORE_16(k) STORE_4(k + 0) STORE_4(k + 4) STORE_4(k + 8) STORE_4(k + 12)
#define STORE_64(k) STORE_16(k + 0) STORE_16(k + 16) STORE_16(k + 32) STORE_16(k + 48)
#define STORE_256(k) STORE_64(k + 0) STORE_64(k + 64) STORE_64(k + 128) STORE_64(k + 192)

// IR: target datalayout = "{{.*}}n16:32:64
// CHECK: st.global.b32 [[[BASE:%rd[0-9]+]]+4], 1;
// CHECK: st.global.b32 [[[BASE]]+5116], 1279;
kernel void fill(global int* out) {
  const int i = get_global_id(0);
  STORE_256(0) STORE_256(256) STORE_256(512) STORE_256(768) STORE_256(1024);
}

// An embedded file keeps the bytes that a source would lose: a byte-order mark and trailing zeros.
// RUN: rm -rf %t && mkdir %t && cd %t && printf 'ab\357\273\277\0\0' > data.bin
// RUN: culvert compile %s | FileCheck %s

constant uchar data[] = {
#embed "data.bin"
};

// CHECK-DAG: st.global.b32 [%rd1], 7;
// CHECK-DAG: st.global.b32 [%rd1+4], 239;
kernel void k(global int* out) {
  out[0] = sizeof data;
  out[1] = data[2];
}

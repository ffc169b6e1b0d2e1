// RUN: culvert compile %s | FileCheck %s --implicit-check-not="{{\.ptr \.(shared|const)}}"
// RUN: not culvert compile %s --cuda 12.0 2>&1 | FileCheck %s --check-prefix=OLD

// CHECK-LABEL: .entry spaces(
// CHECK-NEXT: .param .u64 .ptr .global
// CHECK-NEXT: .param .u32
// CHECK-NEXT: )
kernel void spaces(constant int* weights, local int* scratch) {
  *scratch = *weights;
}

typedef struct {
  int values[8000];
} Table;

// A struct that is only read stays in the parameter block.
// CHECK-LABEL: .entry lookup(
// CHECK-NOT: .local
// CHECK: ret;
// OLD: error: the arguments of kernel 'lookup' take 32008 bytes, and the limit is 4352
kernel void lookup(global int* out, Table table) {
  *out = table.values[*out];
}

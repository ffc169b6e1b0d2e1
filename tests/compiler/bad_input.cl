// RUN: split-file --leading-lines %s %t && cd %t

//--- typo.cl
// RUN: not culvert compile typo.cl 2>&1 | FileCheck typo.cl --strict-whitespace
// CHECK: typo.cl:[[@LINE+3]]:19: error: use of undeclared identifier 'lost'
// CHECK-NEXT: | kernel void k() { lost; }
// CHECK-NEXT: |                   ^~~~
kernel void k() { lost; }

//--- endless.cl
// RUN: not culvert compile endless.cl 2>&1 | grep "nested too deeply"
#include "endless.cl"
#include "endless.cl"

//--- device.cl
// RUN: not culvert compile device.cl 2>&1 | grep "file not found"
#include "/dev/zero"

//--- nested.cl
// RUN: not env CULVERT_BUILD_NESTING=4 culvert compile nested.cl 2>&1 | grep "maximum of 4"
// RUN: culvert compile nested.cl
constant int one = ((((((1))))));

//--- explosion.cl
// RUN: not env CULVERT_BUILD_MEMORY=64M culvert compile explosion.cl 2>&1 | grep "out of memory"
#define TEN(x) x x x x x x x x x x
constant int many[] = {TEN(TEN(TEN(TEN(TEN(TEN(TEN(TEN(TEN(TEN(1+))))))))))};

//--- crash.cl
// RUN: not culvert compile crash.cl 2>&1 | grep "compiler crashed"
#pragma clang __debug crash

//--- no_instruction.cl
// RUN: not culvert compile no_instruction.cl 2>&1 | grep "GPU has no instruction for"
kernel void k(global float* p) { *p = __builtin_powf(p[0], p[1]); }

//--- doubling.cl
// Inlining all of this would take 2^30 copies of the first function.
// RUN: culvert compile doubling.cl | grep 1073741824
#define TWICE(f, g) int g(int x) { return f(f(x)); }
#define FIVE(a, b) TWICE(a, b##1) TWICE(b##1, b##2) TWICE(b##2, b##3) TWICE(b##3, b##4) TWICE(b##4, b)
int a(int x) { return x + 1; }
FIVE(a, b) FIVE(b, c) FIVE(c, d) FIVE(d, e) FIVE(e, f) FIVE(f, g)
kernel void k(global int* p) { *p = g(0); }

//--- wide.cl
// RUN: iconv -t UTF-16 wide.cl > marked.cl && not culvert compile marked.cl 2>&1 | grep "as UTF-16"
// RUN: echo 'kernel' | iconv -t UTF-16BE > bare.cl
// RUN: not culvert compile bare.cl 2>&1 | grep "as UTF-16"
// RUN: not culvert compile wide.cl 2>&1 | grep "bare.cl.* as UTF-16"
#include "bare.cl"

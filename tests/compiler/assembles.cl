// A kernel with something for every pass, through NVIDIA's assembler.

// REQUIRES: ptxas
// RUN: %assemble %s -cl-opt-disable
// RUN: %assemble %s "-cl-std=CL2.0 -cl-fast-relaxed-math"
// RUN: cp %s '%t "quoted".cl' && %assemble '%t "quoted".cl' -g

typedef struct {
  char tag;
  double4 wide;
  int many[100];
} Settings;

constant int kPrimes[] = {2, 3, 5, 7};
constant char* constant kNames[] = {"even", "odd"};
global int launches;

int fibonacci(int n) {
  return n < 2 ? get_local_id(n) : fibonacci(n - 1) * fibonacci(n - 2);
}

__attribute__((noinline)) float first(const float* values) {
  return values ? *values : 0;
}

kernel void WARP_SZ(global Settings* out, Settings settings) {
  local int huge[20000];
  huge[settings.many[get_global_id(0)]] = kPrimes[settings.tag] + kPrimes[get_local_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  settings.tag = huge[3];
  *out = settings;
}

kernel __attribute__((reqd_work_group_size(32, 4, 1))) void function_name(
    global float* restrict out, constant float* weights, local float* scratch, char3 small,
    long16 large, global Settings* settings) {
  WARP_SZ(settings, settings[1]);
  uint lane;
  asm("mov.u32 %0, %laneid;" : "=r"(lane));
  scratch[lane] = sin(weights[lane]) / large.sf;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = first(small.x ? scratch : 0) + fibonacci(atomic_inc(&launches));
  printf("%s %v3hhd %f\n", kNames[lane % 2], small, *out);
}

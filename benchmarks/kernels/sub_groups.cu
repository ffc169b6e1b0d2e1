// The kernels of sub_groups.cl, as a CUDA programmer would write them.

typedef unsigned uint;

template <typename T>
__device__ T warp_sum(T x) {
  for (int step = 16; step > 0; step /= 2) x += __shfl_xor_sync(~0U, x, step);
  return x;
}

#if __CUDA_ARCH__ >= 800
__device__ uint warp_sum(uint x) {
  return __reduce_add_sync(~0U, x);
}
#endif

#define MIX(T)                                                             \
  extern "C" __global__ void T##_sum(int rounds, T own, T all, T* out) {   \
    T x = threadIdx.x;                                                     \
    for (int i = 0; i < rounds; ++i) x = own * x + all * warp_sum(x);      \
    out[blockIdx.x * blockDim.x + threadIdx.x] = x;                        \
  }

MIX(float)
MIX(uint)

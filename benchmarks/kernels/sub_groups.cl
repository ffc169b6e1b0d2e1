// Little but sub-group reductions: each value is mixed with its sub-group's sum, again and again.
// sub_groups.cu has the same kernels in CUDA.

#define MIX(T)                                                                   \
  kernel void T##_sum(int rounds, T own, T all, global T* out) {                 \
    T x = get_local_id(0);                                                       \
    for (int i = 0; i < rounds; ++i) x = own * x + all * sub_group_reduce_add(x); \
    out[get_global_id(0)] = x;                                                   \
  }

MIX(float)
MIX(uint)

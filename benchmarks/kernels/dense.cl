// Dense linear algebra.

kernel void saxpy(float a, global const float* x, global const float* y, global float* out) {
  int i = get_global_id(0);
  out[i] = a * x[i] + y[i];
}

// A group of 16 x 16 computes a tile of 64 x 64, each work-item 4 x 4 of it in registers.
kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void sgemm(int n, global const float* restrict a, global const float* restrict b,
           global float* restrict c) {
  local float left[16][65], right[16][64];
  const int x = get_local_id(0), y = get_local_id(1);
  const int column = get_group_id(0) * 64, row = get_group_id(1) * 64;
  float sum[4][4] = {{0}};
  for (int start = 0; start < n; start += 16) {
    for (int i = 0; i < 4; ++i) {
      left[x][y + 16 * i] = a[(row + y + 16 * i) * n + start + x];
      right[y][x + 16 * i] = b[(start + y) * n + column + x + 16 * i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j) sum[i][j] += left[k][y + 16 * i] * right[k][x + 16 * j];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) c[(row + y + 16 * i) * n + column + x + 16 * j] = sum[i][j];
  }
}

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// One group for each row.
kernel void dgemv(int columns, global const double* a, global const double* x, global double* y,
                  local double* partial) {
  const size_t lane = get_local_id(0), row = get_group_id(0);
  double sum = 0;
  for (size_t k = lane; k < columns; k += get_local_size(0)) sum += a[row * columns + k] * x[k];
  partial[lane] = sum;
  for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < step) partial[lane] += partial[lane + step];
  }
  if (lane == 0) y[row] = partial[0];
}

// Groups of 32 x 8 move tiles of 32 x 32.
kernel void transpose(int n, global const float* in, global float* out) {
  local float tile[32][33];
  const int x = get_local_id(0), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  for (int y = get_local_id(1); y < 32; y += 8) tile[y][x] = in[(top + y) * n + left + x];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int y = get_local_id(1); y < 32; y += 8) out[(left + y) * n + top + x] = tile[x][y];
}

// The determinants of many 6 x 6 matrices, by elimination. The diagonal is made dominant.
kernel void determinants(global const float* matrices, global float* out) {
  const int i = get_global_id(0), count = get_global_size(0);
  float m[6][6];
  for (int r = 0; r < 6; ++r) {
    for (int c = 0; c < 6; ++c) m[r][c] = matrices[(r * 6 + c) * count + i] + (r == c ? 6 : 0);
  }
  float product = 1;
  for (int pivot = 0; pivot < 6; ++pivot) {
    product *= m[pivot][pivot];
    for (int r = pivot + 1; r < 6; ++r) {
      const float factor = m[r][pivot] / m[pivot][pivot];
      for (int c = pivot + 1; c < 6; ++c) m[r][c] -= factor * m[pivot][c];
    }
  }
  out[i] = product;
}

// Sparse matrices times vectors.

// Compressed rows, with eight work-items for each row.
kernel void spmv_csr(global const uint* starts, global const uint* columns,
                     global const float* values, global const float* x, global float* y) {
  local float partial[128];
  const uint item = get_local_id(0), lane = item % 8, row = get_global_id(0) / 8;
  float sum = 0;
  for (uint k = starts[row] + lane; k < starts[row + 1]; k += 8) sum += values[k] * x[columns[k]];
  partial[item] = sum;
  for (uint step = 4; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < step) partial[item] += partial[item + step];
  }
  if (lane == 0) y[row] = partial[item];
}

// Rows of one length, stored by columns.
kernel void spmv_ell(int width, global const uint* columns, global const float* values,
                     global const float* x, global float* y) {
  const size_t row = get_global_id(0), rows = get_global_size(0);
  float sum = 0;
  for (int k = 0; k < width; ++k) sum += values[k * rows + row] * x[columns[k * rows + row]];
  y[row] = sum;
}

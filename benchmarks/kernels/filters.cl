// Filters of square grey pictures that are held in buffers.

uchar pixel(global const uchar* picture, int dx, int dy) {
  const int n = get_global_size(0);
  const int x = clamp((int)get_global_id(0) + dx, 0, n - 1);
  const int y = clamp((int)get_global_id(1) + dy, 0, n - 1);
  return picture[mad24(y, n, x)];
}

kernel void sobel(global const uchar* in, global uchar* out) {
  float2 gradient = 0;
  for (int k = -1; k <= 1; ++k) {
    gradient += (k == 0 ? 2.0f : 1.0f) *
                (float2)(pixel(in, 1, k) - pixel(in, -1, k), pixel(in, k, 1) - pixel(in, k, -1));
  }
  out[get_global_id(1) * get_global_size(0) + get_global_id(0)] =
      convert_uchar_sat_rte(length(gradient) / 3);
}

uchar middle(uchar a, uchar b, uchar c) {
  return max(min(a, b), min(max(a, b), c));
}

// The median of nine is the middle of: the greatest least, the middle middle, the least greatest.
kernel void median(global const uchar* in, global uchar* out) {
  uchar low = 0, high = 255, middles[3];
  for (int row = 0; row < 3; ++row) {
    const uchar a = pixel(in, -1, row - 1), b = pixel(in, 0, row - 1), c = pixel(in, 1, row - 1);
    low = max(low, min(a, min(b, c)));
    high = min(high, max(a, max(b, c)));
    middles[row] = middle(a, b, c);
  }
  out[get_global_id(1) * get_global_size(0) + get_global_id(0)] =
      middle(low, middle(middles[0], middles[1], middles[2]), high);
}

// Sorting, scanning, counting and searching.

// A group of 256 sorts 512 keys.
kernel void bitonic_sort(global const uint* in, global uint* out) {
  local uint keys[512];
  const uint i = get_local_id(0), base = get_group_id(0) * 512;
  keys[i] = in[base + i];
  keys[i + 256] = in[base + i + 256];
  for (uint run = 2; run <= 512; run *= 2) {
    for (uint gap = run / 2; gap > 0; gap /= 2) {
      barrier(CLK_LOCAL_MEM_FENCE);
      const uint low = 2 * i - (i & (gap - 1)), a = keys[low], b = keys[low + gap];
      if ((a > b) == ((low & run) == 0)) {
        keys[low] = b;
        keys[low + gap] = a;
      }
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  out[base + i] = keys[i];
  out[base + i + 256] = keys[i + 256];
}

// An inclusive scan within each group, four values for each work-item.
kernel void scan(global const uint4* in, global uint4* out, local uint* totals) {
  const size_t lane = get_local_id(0);
  uint4 four = in[get_global_id(0)];
  four.y += four.x;
  four.z += four.y;
  four.w += four.z;
  uint total = totals[lane] = four.w;
  for (size_t gap = 1; gap < get_local_size(0); gap *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane >= gap) total += totals[lane - gap];
    barrier(CLK_LOCAL_MEM_FENCE);
    totals[lane] = total;
  }
  out[get_global_id(0)] = four + (total - four.w);
}

// Adds the counts of all bytes to 256 bins, in groups of 256.
kernel void histogram(uint count, global const uchar4* bytes, global uint* bins) {
  local uint own[256];
  own[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
    const uchar4 four = bytes[i];
    atomic_inc(&own[four.x]);
    atomic_inc(&own[four.y]);
    atomic_inc(&own[four.z]);
    atomic_inc(&own[four.w]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[get_local_id(0)], own[get_local_id(0)]);
}

kernel void binary_search(uint count, global const uint* sorted, global const uint* keys,
                          global uint* places) {
  const uint key = keys[get_global_id(0)];
  uint low = 0, high = count;
  while (low < high) {
    const uint middle = hadd(low, high);
    if (sorted[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  places[get_global_id(0)] = low;
}

// The assignment step of k-means, for colours.
kernel void nearest_colour(int count, constant uchar4* palette, global const uchar4* pixels,
                           global uchar* nearest) {
  const int4 pixel = convert_int4(pixels[get_global_id(0)]);
  int best = INT_MAX, choice = 0;
  for (int k = 0; k < count; ++k) {
    int4 apart = pixel - convert_int4(palette[k]);
    apart *= apart;
    const int square = apart.x + apart.y + apart.z + apart.w;
    choice = select(choice, k, square < best);
    best = min(best, square);
  }
  nearest[get_global_id(0)] = choice;
}

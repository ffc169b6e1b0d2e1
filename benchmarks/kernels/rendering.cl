// Ray tracing, and a fractal. Both diverge.

typedef struct {
  float distance;
  int sphere;
} Hit;

Hit first_hit(float3 origin, float3 direction, global const float4* spheres, int count) {
  Hit hit = {INFINITY, -1};
  for (int k = 0; k < count; ++k) {
    const float3 centre = spheres[k].xyz - origin;
    const float along = dot(centre, direction);
    const float inside = spheres[k].w * spheres[k].w - dot(centre, centre) + along * along;
    if (inside < 0) continue;
    const float distance = along - sqrt(inside);
    if (distance > 0.01f && distance < hit.distance) hit = (Hit){distance, k};
  }
  return hit;
}

// Shiny spheres under a light from above, with two reflections.
kernel void ray_trace(int count, global const float4* spheres, global float* picture) {
  const int x = get_global_id(0), y = get_global_id(1), n = get_global_size(0);
  float3 origin = 0, direction = normalize((float3)(x - 0.5f * n, y - 0.5f * n, n));
  float light = 0, strength = 1;
  for (int bounce = 0; bounce < 3; ++bounce, strength *= 0.25f) {
    const Hit hit = first_hit(origin, direction, spheres, count);
    if (hit.sphere < 0) break;
    origin += hit.distance * direction;
    const float3 normal = normalize(origin - spheres[hit.sphere].xyz);
    light += strength * (0.1f + fmax(normal.y, 0));
    direction -= 2 * dot(direction, normal) * normal;
  }
  picture[y * n + x] = light;
}

kernel void mandelbrot(int limit, float step, global uint* counts) {
  const float a = fma(get_global_id(0), step, -2), b = fma(get_global_id(1), step, -1.25f);
  float x = 0, y = 0;
  int count = 0;
  for (; count < limit && fma(x, x, y * y) < 4; ++count) {
    const float next = fma(x, x, fma(-y, y, a));
    y = fma(2 * x, y, b);
    x = next;
  }
  counts[get_global_id(1) * get_global_size(0) + get_global_id(0)] = count;
}

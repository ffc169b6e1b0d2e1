// The kernels of filters.cl and images.cl.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "benchmarks/worker/session.hpp"

namespace culvert::benchmark {
namespace {

using std::size_t;

/// A square or a cube of random bytes, whose edges repeat for ever.
struct Picture {
  Picture(size_t side_length, size_t channel_count, size_t depth = 1)
      : side(side_length),
        channels(channel_count),
        bytes(random_values<cl_uchar>(side * side * depth * channels)) {}

  size_t clamped(double coordinate) const {
    return static_cast<size_t>(std::clamp(coordinate, 0.0, static_cast<double>(side - 1)));
  }

  /// The byte that lies so many pixels to the right of and below byte `index`.
  int near(size_t index, double right, double down) const {
    const size_t row = index / channels / side;
    const size_t x = clamped(static_cast<double>(index / channels % side) + right);
    const size_t y = clamped(static_cast<double>(row) + down);
    return bytes[(y * side + x) * channels + index % channels];
  }

  /// Interpolates at normalised coordinates, the last of which is the slowest in memory.
  double sample(std::span<const double> place, size_t channel, size_t outer = 0) const {
    if (place.empty()) return bytes[outer * channels + channel];
    const double at = place.back() * static_cast<double>(side) - 0.5;
    const auto within = [&](double coordinate) {
      return sample(place.first(place.size() - 1), channel, outer * side + clamped(coordinate));
    };
    return std::lerp(within(std::floor(at)), within(std::floor(at) + 1), at - std::floor(at));
  }

  size_t side;
  size_t channels;
  std::vector<cl_uchar> bytes;
};

Sampler filter(const char* name, const Picture& in, const Reference& expected,
               const Tolerance& tolerance = {}) {
  const cl::Buffer out = filled_buffer(in.bytes.size());
  return checked<cl_uchar>({make_kernel("filters", name), {in.side, in.side}, {}, in.bytes, out},
                           out, expected, tolerance);
}

Sampler sobel() {
  const Picture in(size(6144, 32), 1);
  const auto edge = [&](size_t i) {
    int across = 0;
    int down = 0;
    for (int k = -1; k <= 1; ++k) {
      across += (2 - std::abs(k)) * (in.near(i, 1, k) - in.near(i, -1, k));
      down += (2 - std::abs(k)) * (in.near(i, k, 1) - in.near(i, k, -1));
    }
    return std::min(std::hypot(across, down) / 3, 255.0);
  };
  return filter("sobel", in, edge, {.absolute = 0.501});
}

Sampler median() {
  const Picture in(size(6144, 32), 1);
  return filter("median", in, [&](size_t i) {
    std::vector<int> nine;
    for (const int down : {-1, 0, 1}) {
      for (const int right : {-1, 0, 1}) nine.push_back(in.near(i, right, down));
    }
    std::ranges::sort(nine);
    return nine[4];
  });
}

void require_images() {
  if (session().device.getInfo<CL_DEVICE_IMAGE_SUPPORT>() == CL_FALSE) {
    throw Unsupported("the device has no images");
  }
}

/// Runs a kernel from one RGBA image to another. Textures interpolate with eight-bit weights.
Sampler image_filter(const char* name, Picture& in, size_t side, const Reference& expected) {
  require_images();
  const cl::ImageFormat format(CL_RGBA, CL_UNORM_INT8);
  const cl::Image2D source(session().context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, format,
                           in.side, in.side, 0, in.bytes.data());
  const cl::Image2D target(session().context, CL_MEM_WRITE_ONLY, format, side, side);
  const Launch launch(make_kernel("images", name), {side, side}, {16, 16}, source, target);
  launch.enqueue();
  std::vector<cl_uchar> bytes(side * side * 4);
  session().queue.enqueueReadImage(target, CL_TRUE, {0, 0, 0}, {side, side, 1}, 0, 0, bytes.data());
  compare(bytes, expected, {.absolute = 2});
  return time_commands([launch] { launch.enqueue(); });
}

Sampler blur() {
  constexpr double kBinomial[] = {1, 4, 6, 4, 1};
  Picture in(size(4096, 16), 4);
  return image_filter("blur", in, in.side, [&](size_t i) {
    double total = 0;
    for (int y = 0; y < 5; ++y) {
      for (int x = 0; x < 5; ++x) total += kBinomial[x] * kBinomial[y] * in.near(i, x - 2, y - 2);
    }
    return total / 256;
  });
}

Sampler resize() {
  Picture in(size(3072, 12), 4);
  const size_t side = size(6144, 32);
  const auto centre = [&](size_t pixel) {
    return (static_cast<double>(pixel) + 0.5) / static_cast<double>(side);
  };
  return image_filter("resize", in, side, [&](size_t i) {
    return in.sample(std::array{centre(i / 4 % side), centre(i / 4 / side)}, i % 4);
  });
}

Sampler volume() {
  require_images();
  const size_t side = size(256, 8);
  const size_t n = size(1024, 16);
  const size_t steps = size(200, 10);
  Picture density(side, 1, side);
  const cl::Image3D image(session().context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                          {CL_R, CL_UNORM_INT8}, side, side, side, 0, 0, density.bytes.data());
  const cl::Sampler sampler(session().context, CL_TRUE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR);
  const cl::Buffer out = filled_buffer(n * n * sizeof(float));
  const auto share = [](size_t part, size_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  const auto mean = [&](size_t i) {
    return sum(steps, [&](size_t k) {
      const double z = share(k, steps);
      const std::array place{0.75 * share(i % n, n) + z / 4, 0.75 * share(i / n, n) + z / 8, z};
      return density.sample(place, 0) * share(1, 255 * steps);
    });
  };
  return checked<float>(
      {make_kernel("images", "volume"), {n, n}, {16, 16}, cl_int(steps), image, sampler, out}, out,
      mean, {.absolute = 3e-3});
}

}  // namespace

Catalogue picture_benchmarks() {
  return {{"kernel/sobel", sobel},
          {"kernel/median", median},
          {"kernel/image_blur", blur},
          {"kernel/image_resize", resize},
          {"kernel/image_volume", volume}};
}

}  // namespace culvert::benchmark

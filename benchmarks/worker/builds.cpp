// What it costs to start, and to build programs; and CLBlast, as an outside measure.

#include "benchmarks/worker/counter.hpp"
#include "benchmarks/worker/library.hpp"

namespace culvert::benchmark {
namespace {

using std::size_t;

/// From source to a result, since drivers put off different parts of a build until the launch.
Sampler build_small() {
  return [source = read_source("overheads.cl"), word = filled_buffer(sizeof(cl_uint), 0),
          builds = 0U]() mutable {
    const double time = time_each(1, [&] {
      Launch(cl::Kernel(build(source), "count"), 1, 1, word).enqueue();
      session().queue.finish();
      ++builds;
    });
    expect_equal(download<cl_uint>(word).front(), builds, "the count of builds");
    return time;
  };
}

const Library& clblast() {
  static const Library library("libclblast.so.1");
  return library;
}

/// Returns what enqueues a product of square matrices, once one has been checked.
std::function<void()> clblast_product(size_t n) {
  constexpr int kRowMajor = 101;
  constexpr int kNotTransposed = 111;
  constexpr size_t kOffset = 0;
  const auto a = random_values<float>(n * n);
  const auto b = random_values<float>(n * n);
  const cl::Buffer c = filled_buffer(n * n * sizeof(float), 0);
  auto enqueue = [n, left = upload(a), right = upload(b), c] {
    clblast().call("CLBlastSgemm", kRowMajor, kNotTransposed, kNotTransposed, n, n, n, 1.0F, left(),
                   kOffset, n, right(), kOffset, n, 0.0F, c(), kOffset, n, &session().queue(),
                   nullptr);
  };
  enqueue();
  compare(download<float>(c), product_of(a, b, n), {1e-4});
  return enqueue;
}

Sampler build_clblast() {
  return [enqueue = clblast_product(32)] {
    clblast().call("CLBlastClearCache");
    const double start = now_in_microseconds();
    enqueue();
    session().queue.finish();
    return now_in_microseconds() - start;
  };
}

double start_to_first_queue() {
  const double start = now_in_microseconds();
  session();
  return now_in_microseconds() - start;
}

double memory_after_a_launch() {
  Counter counter;
  counter.launch(session().queue);
  counter.vouch(0);
  return resident_memory();
}

}  // namespace

Catalogue build_benchmarks() {
  return {{"build/small", build_small},
          {"build/cached", build_small},
          {"build/clblast_gemm", build_clblast},
          {"outside/clblast_sgemm", [] { return time_commands(clblast_product(size(2048, 32))); }},
          {"process/start", [] { return start_to_first_queue; }},
          {"process/memory", [] { return memory_after_a_launch; }}};
}

}  // namespace culvert::benchmark

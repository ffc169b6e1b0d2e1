#include "lib/cuda/memory/gpu.hpp"

#include <algorithm>

#include "lib/cuda/context/outside_waits.hpp"
#include "lib/cuda/memory/trimmer.hpp"
#include "lib/support/backoff.hpp"
#include "lib/support/retry.hpp"
#include "lib/support/settings.hpp"

namespace culvert::cuda {
namespace {

/// Imports hold another API's memory and descriptors, and the rest only some of the host's memory.
constexpr std::size_t kMostPutOffBeforeImport = 64;
constexpr std::size_t kMostPutOff = 4096;
constexpr std::uint64_t kSecond = 1'000'000'000;
/// Making the primary context takes some 150 ms. A program that came back for it within the first
/// of these times is likely to do so again, so it is then kept for the second.
constexpr std::uint64_t kSoon = 3 * kSecond;
constexpr std::uint64_t kContextLinger = kSecond / 2;
/// It is long because the allocation then fails, though the kernel may only have been slow.
constexpr std::uint64_t kLongestWaitForRoom = 5 * kSecond;

/// The time before which cached memory must have been released to be freed now.
std::uint64_t end_of_cache_life() {
  const std::uint64_t now = host_time();
  return now - std::min(settings().memory_cache_seconds, now / kSecond) * kSecond;
}

}  // namespace

// A kernel that goes through an eighth of the cache's size takes far longer than an event does.
Allocation::Allocation(Gpu& gpu, const Request& request)
    : gpu_(gpu), request_(request), order_(request.size >= gpu.cache_limit() / 8) {}

void ReturnToCache::operator()(Allocation* allocation) const noexcept {
  Gpu& gpu = allocation->gpu();
  gpu.cache_of(allocation->request().kind).put(std::unique_ptr<Allocation>(allocation));
  gpu.released();
}

Lease<Allocation> Gpu::acquire(const Request& request, const Stream* stream, Patience patience,
                               const std::function<std::unique_ptr<Allocation>()>& allocate) {
  require_healthy();
  Cache& cache = cache_of(request.kind);
  const bool waits = patience == Patience::waits;
  const auto reuse = [&] {
    return Lease<Allocation>(is_caching() ? cache.take(request, stream).release() : nullptr);
  };
  do {
    if (Lease<Allocation> cached = reuse()) return cached;
  } while (waits && cache.should_wait_before(request.size) &&
           cache.wait_for_oldest(kernels_may_poll_host()));

  const Scope scope(*this);
  if (cache.is_over_limit()) cache.shrink_to(cache_limit());
  // Frees that wait for kernels may be slower than the program that asks for them.
  if (waits && must_free_evicted() && cache.evicted_bytes() > request.size) free_evicted();
  // Reading from a full card needs a stream, which might then not be had.
  if (!prefers_plain(request)) or_log([&] { with_spare_stream([](Stream&) {}); });
  // Transfers' scratch memory is bounded, and a full card must stay readable.
  const auto attempt = [&] {
    return !waits || leaves_room_for_system(request.size) ? allocate() : nullptr;
  };
  std::unique_ptr<Allocation> made = attempt();
  if (!made) {
    shrink_caches_to(0);
    made = attempt();
  }
  while (!made && waits) {
    // A kernel that polls the host may be waiting for this very call to return.
    const bool is_stalled = kernels_may_poll_host() && has_something_to_free() &&
                            !wait_for_streams(host_time() + kLongestWaitForRoom);
    shrink_caches_to(0);
    if (!is_stalled) free_evicted();
    made = attempt();
    if (made || is_stalled || !cache.wait_for_oldest()) break;
    if (Lease<Allocation> cached = reuse()) return cached;
  }
  if (made) cache.note_new_allocation(*made);
  return Lease<Allocation>(made.release());
}

bool Gpu::leaves_room_for_system(std::size_t size) const noexcept {
  return !device().integrated ||
         device_cache_.allocated_bytes() + host_cache_.allocated_bytes() + size <=
             device().memory_bytes;
}

bool Gpu::prefers_plain(const Request& request) noexcept {
  return !settings().memory_cache ||
         cache_of(request.kind).plain_bytes() + request.size <= cache_limit() / 4;
}

/// CUDA would grant more managed memory than the GPU has, and touching it all can hang the GPU.
bool Gpu::has_room_for_managed(std::size_t size) {
  // There CUDA counts the system's file cache as taken, and acquire() has its own limit.
  if (device().integrated) return true;
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  driver().cuMemGetInfo(&free_bytes, &total_bytes);
  // CUDA may or may not count managed pages that are on the host, so its answer leaves a range for
  // what others have taken. The last judgement stands as far as that range allows.
  const auto managed =
      static_cast<std::int64_t>(managed_memory_.leased_bytes() + migrating_memory_.leased_bytes());
  const auto ours = managed + static_cast<std::int64_t>(device_memory_.leased_bytes());
  const auto least = static_cast<std::int64_t>(total_bytes - free_bytes) - ours;
  const std::int64_t others = std::clamp(others_bytes_.load(), least, least + managed);
  others_bytes_ = others;
  return others + ours + static_cast<std::int64_t>(size) <= static_cast<std::int64_t>(total_bytes);
}

bool Gpu::has_room_for_scratch() noexcept {
  const auto has_room = [&] {
    return scratch_memory_.leased_bytes() + host_cache_.busy_bytes() < cache_limit() / 2;
  };
  if (has_room()) return true;
  host_cache_.shrink_to(cache_limit());
  return has_room();
}

void Gpu::with_spare_stream(const std::function<void(Stream&)>& work,
                            const std::shared_ptr<Partition>& partition) {
  const Scope scope(*this);
  std::shared_ptr<Stream> stream;
  if (const Lock lock(lists_mutex_); !partition && !spare_streams_.empty()) {
    stream = std::move(spare_streams_.back());
    spare_streams_.pop_back();
  }
  if (!stream) stream = Stream::create(*this, Priority::low, partition);
  const auto keep = [&] {
    if (partition) return;
    const Lock lock(lists_mutex_);
    spare_streams_.push_back(std::move(stream));
  };
  try {
    work(*stream);
  } catch (...) {
    // The caller is about to be told that its memory is its own again.
    stream->commit();
    stream->drain();
    or_log(keep);
    throw;
  }
  or_log(keep);
}

void Gpu::put_off(std::function<void()> release) noexcept {
  retry_until_allocated([&] {
    const Lock lock(lists_mutex_);
    put_off_.push_back(std::move(release));
    ++put_off_count_;
  });
}

void Gpu::release_later(std::function<void()> release) noexcept {
  put_off(std::move(release));
  released();
}

void Gpu::release_soon(std::function<void()> release) noexcept {
  release_later(std::move(release));
  free_while_idle();
}

void Gpu::limit_put_off() noexcept {
  if (put_off_count_ >= kMostPutOffBeforeImport) free_evicted();
}

void Gpu::reclaim() {
  while (device_cache_.wait_for_oldest()) {
  }
  shrink_caches_to(0);
  free_evicted();
}

bool Gpu::is_caching() const noexcept {
  return settings().memory_cache && users_ > 0;
}

bool Gpu::has_something_to_free() const noexcept {
  return !device_cache_.empty() || !host_cache_.empty() || put_off_count_ > 0;
}

bool Gpu::is_trim_urgent() const noexcept {
  const auto is_urgent = [&](const Cache& cache) {
    return cache.busy_bytes() > 0 && (cache.is_over_limit() || !is_caching());
  };
  return is_urgent(device_cache_) || is_urgent(host_cache_);
}

bool Gpu::must_free_evicted() const noexcept {
  // Such a free stalls every launch, so it could keep the host from ending the kernel it waits for.
  return (device_cache_.must_free_evicted() || host_cache_.must_free_evicted() ||
          put_off_count_ > kMostPutOff) &&
         !kernels_may_poll_host();
}

void Gpu::shrink_caches_to(std::size_t bytes) noexcept {
  device_cache_.shrink_to(bytes);
  host_cache_.shrink_to(bytes);
}

void Gpu::released() noexcept {
  const bool caching = is_caching();
  if (!caching || device_cache_.is_over_limit() || host_cache_.is_over_limit()) {
    shrink_caches_to(caching ? cache_limit() : 0);
    const bool due =
        !caching || device_cache_.must_free_evicted() || host_cache_.must_free_evicted();
    if (due) free_while_idle();
    if (users_ == 0 && current == nullptr) release_if_unused();
    if (is_trim_urgent() || must_free_evicted()) hasten_trimming();
  }
  if (!has_something_to_free() && (users_ > 0 || !is_retained())) return;
  if (!trim_planned_.exchange(true) && !or_log([&] { plan_trimming(*this); })) {
    trim_planned_ = false;
  }
}

bool Gpu::trim() noexcept {
  const bool gpu_is_idle = idle();
  shrink_caches_to(is_caching() ? cache_limit() : 0);
  device_cache_.expire(end_of_cache_life(), gpu_is_idle);
  host_cache_.expire(end_of_cache_life(), gpu_is_idle);
  free_while_idle();
  release_if_unused();

  trim_planned_ = false;
  const bool more = has_something_to_free() || (users_ == 0 && is_retained());
  return more && !trim_planned_.exchange(true);
}

bool Gpu::wait_for_streams(std::uint64_t deadline) {
  for (const auto& stream : streams()) {
    const Sequence last = stream->last_issued();
    if (stream->poll(last) != Progress::pending) continue;
    const Ref<Fence> end = stream->fence(last);
    end->hasten();
    for (const Backoff backoff; end->poll() == Progress::pending; backoff.pause()) {
      if (host_time() > deadline) return false;
    }
  }
  return true;
}

void Gpu::free_while_idle() noexcept {
  // Inside a Scope the caller may be halfway through a command, which idle() cannot see.
  if (current == nullptr && idle()) free_evicted_while([this] { return idle(); });
}

void Gpu::free_evicted() noexcept {
  bool stalled = true;
  or_log([&] { stalled = has_outside_wait(*this); });
  if (!stalled) free_evicted_while([] { return true; });
}

void Gpu::free_evicted_while(const std::function<bool()>& may_go_on) noexcept {
  const Lock freeing(freeing_mutex_);
  std::vector<std::function<void()>> releases;
  {
    const Lock lock(lists_mutex_);
    releases.swap(put_off_);
  }
  // Since the caller last looked, one more thing may have been used and put off.
  if (!releases.empty()) or_log([&] { wait_for_streams(); });
  for (const auto& release : releases) clean_up(release);
  put_off_count_ -= releases.size();
  for (Cache* cache : {&device_cache_, &host_cache_}) {
    while (may_go_on() && cache->free_one_evicted()) {
    }
  }
}

void Gpu::add_user() {
  const Lock lock(users_mutex_);
  if (users_ == 0) {
    expects_another_user_ = last_user_left_at_ != 0 && host_time() - last_user_left_at_ < kSoon;
  }
  retain();
  ++users_;
}

void Gpu::remove_user() noexcept {
  {
    const Lock lock(users_mutex_);
    if (--users_ > 0) return;
    last_user_left_at_ = host_time();
    clock_.rest();
  }
  released();
}

void Gpu::release_if_unused() noexcept {
  const Lock lock(users_mutex_);
  if (users_ > 0 || !is_retained()) return;
  {
    const Lock lists(lists_mutex_);
    spare_streams_.clear();
  }
  // Commands may outlive their context, and keep their streams until they end.
  const bool unused = !has_something_to_free() && !has_streams();
  free_spare_events();
  if (!unused) return;
  transfer_kernels_.unload();
  partitions_.destroy_all();
  if (!expects_another_user_ || host_time() - last_user_left_at_ >= kContextLinger) release();
}

}  // namespace culvert::cuda

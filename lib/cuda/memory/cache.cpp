#include "lib/cuda/memory/cache.hpp"

#include <algorithm>

#include "lib/cuda/context/outside_waits.hpp"
#include "lib/support/backoff.hpp"
#include "lib/support/executor.hpp"
#include "lib/support/retry.hpp"

namespace culvert::cuda {
namespace {

constexpr std::uint64_t kPatience = 1'000'000'000;

}  // namespace

void Cache::Shelf::add(Allocations::node_type entry) noexcept {
  retry_until_allocated([&] {
    by_size_.emplace(entry.mapped()->request(), entry.key());
    if (entry.mapped()->order().marks_ends()) marked_.insert(entry.key());
  });
  by_age_.insert(by_age_.end(), std::move(entry));
}

Cache::Allocations::node_type Cache::Shelf::remove(Allocations::iterator entry) noexcept {
  by_size_.erase({entry->second->request(), entry->first});
  marked_.erase(entry->first);
  return by_age_.extract(entry);
}

Cache::Allocations::iterator Cache::Shelf::find(const Request& request, std::size_t surplus) {
  const Request largest{request.kind, request.shape, request.size + surplus};
  const auto smallest = by_size_.lower_bound({request, 0});
  if (smallest == by_size_.end() || smallest->first > largest) return by_age_.end();
  // Taking the newest of a size lets those that are no longer needed expire.
  return by_age_.find(std::prev(by_size_.upper_bound({smallest->first, UINT64_MAX}))->second);
}

void Cache::shelve(Allocations::node_type entry) noexcept {
  Allocation& allocation = *entry.mapped();
  const Ref<Fence> fence = allocation.order().last_awaited();
  if (!fence) {
    idle_bytes_ += allocation.size();
    if (allocation.size() > limit_) {
      or_log([&] {
        mutex_.assume_held();
        oversize_.push_back(entry.key());
      });
    }
    return idle_.add(std::move(entry));
  }
  busy_bytes_ += allocation.size();
  retry_until_allocated([&] {
    mutex_.assume_held();
    Shelf& shelf = busy_[&fence->stream()];
    shelf.add(std::move(entry));
  });
}

Cache::Allocations::node_type Cache::unshelve(Shelf& shelf, Allocations::iterator entry) noexcept {
  if (&shelf == &idle_) {
    idle_bytes_ -= entry->second->size();
  } else {
    busy_bytes_ -= entry->second->size();
    if (busy_bytes_ <= limit_ / 2) growth_ = 0;
  }
  given_up_.erase(entry->first);
  return shelf.remove(entry);
}

void Cache::put(std::unique_ptr<Allocation> allocation) noexcept {
  allocation->order().end_lease();
  Allocations one;
  retry_until_allocated([&] { one[0].swap(allocation); });
  Allocations::node_type entry = one.extract(one.begin());

  const Lock lock(mutex_);
  entry.key() = last_release_ = std::max(last_release_ + 1, host_time());
  surplus_bytes_ -= std::exchange(entry.mapped()->surplus_, 0);
  bytes_ += entry.mapped()->size();
  shelve(std::move(entry));
}

std::unique_ptr<Allocation> Cache::take(const Request& request, const Stream* stream) {
  const Lock lock(mutex_);
  if (auto idle = take_from(idle_, request, nullptr)) return idle;
  if (const auto own = busy_.find(stream); own != busy_.end()) {
    auto busy = take_from(own->second, request, stream);
    if (own->second.by_age().empty()) busy_.erase(own);
    if (busy) return busy;
  }
  find_idle();
  return take_from(idle_, request, nullptr);
}

std::unique_ptr<Allocation> Cache::take_from(Shelf& shelf, const Request& request,
                                             const Stream* stream) {
  // What a holder has beyond its request counts as cached, and may fill half of the cache.
  const auto found = shelf.find(request, std::min(request.size / 4, limit_ / 2 - surplus_bytes_));
  if (found == shelf.by_age().end() || !found->second->order().awaits_only(stream)) return nullptr;
  std::unique_ptr<Allocation> allocation = std::move(unshelve(shelf, found).mapped());
  allocation->surplus_ = allocation->size() - request.size;
  surplus_bytes_ += allocation->surplus_;
  bytes_ -= allocation->size();
  return allocation;
}

void Cache::find_idle() noexcept {
  // One that has passed a stream's fence may move to the shelf of another's, and need a new look.
  for (bool moved = true; moved;) {
    Allocations passed;
    for (auto shelf = busy_.begin(); shelf != busy_.end();) {
      Allocations& waiting = shelf->second.by_age();
      while (!waiting.empty() && waiting.begin()->second->order().drop_last_if_passed()) {
        passed.insert(passed.end(), unshelve(shelf->second, waiting.begin()));
      }
      const std::set<std::uint64_t>& marked = shelf->second.marked();
      for (auto key = marked.begin(); key != marked.end();) {
        const auto entry = waiting.find(*key++);
        if (entry->second->order().drop_last_if_passed()) {
          passed.insert(unshelve(shelf->second, entry));
        }
      }
      shelf = waiting.empty() ? busy_.erase(shelf) : std::next(shelf);
    }
    const std::size_t busy_before = busy_bytes_;
    while (!passed.empty()) shelve(passed.extract(passed.begin()));
    moved = busy_bytes_ != busy_before;
  }
}

bool Cache::should_wait_before(std::size_t size) {
  // Releasing much behind a long kernel must not stall the next call by itself. And one allocation
  // of any size passes, so that the GPU has work while the host waits.
  const Lock lock(mutex_);
  return growth_ > 0 && growth_ + size > limit_ / 2;
}

void Cache::note_new_allocation(const Allocation& allocation) {
  allocated_bytes_ += allocation.size();
  if (allocation.free_waits()) plain_bytes_ += allocation.size();
  const Lock lock(mutex_);
  if (busy_bytes_ > limit_ / 2) growth_ += allocation.size();
}

bool Cache::wait_for_oldest(bool any_may_wait) {
  Lock lock(mutex_);
  Ref<Fence> oldest;
  std::uint64_t key = UINT64_MAX;
  for (auto& [stream, shelf] : busy_) {
    const auto& [time, allocation] = *shelf.by_age().begin();
    if (time > key || given_up_.contains(time)) continue;
    key = time;
    oldest = allocation->order().last_awaited();
  }
  if (!oldest) return false;
  lock.unlock();

  oldest->hasten();
  const Executor::Waiting waiting(Executor::Awaited::device);
  const std::uint64_t deadline = host_time() + kPatience;
  bool gave_up = false;
  for (const Backoff backoff; !gave_up && oldest->poll() == Progress::pending; backoff.pause()) {
    gave_up = host_time() > deadline && (any_may_wait || may_wait_for_host(oldest->stream()));
  }

  lock.lock();
  if (gave_up) given_up_.insert(key);
  find_idle();
  return true;
}

void Cache::evict(Allocations::iterator entry, Allocations& to_free) noexcept {
  const bool later = entry->second->free_waits();
  if (later) evicted_bytes_ += entry->second->size();
  (later ? evicted_ : to_free).insert(unshelve(idle_, entry));
}

void Cache::free(Allocations& allocations) noexcept {
  for (auto& [time, allocation] : allocations) {
    const std::size_t size = allocation->size();
    allocated_bytes_ -= size;
    if (allocation->free_waits()) plain_bytes_ -= size;
    allocation.reset();
    bytes_ -= size;
  }
}

void Cache::shrink_to(std::size_t bytes) noexcept {
  const Lock evicting(evicting_mutex_);
  Allocations to_free;
  {
    const Lock lock(mutex_);
    find_idle();
    // One that can never fit must not push out all that is older.
    for (const std::uint64_t time : std::exchange(oversize_, {})) {
      if (const auto entry = idle_.by_age().find(time); entry != idle_.by_age().end()) {
        evict(entry, to_free);
      }
    }
    while (idle_bytes_ > 0 &&
           idle_bytes_ + surplus_bytes_ + std::min(evicted_bytes_.load(), limit_ / 4) > bytes) {
      evict(idle_.by_age().begin(), to_free);
    }
  }
  free(to_free);
}

void Cache::expire(std::uint64_t released_before, bool gpu_is_idle) noexcept {
  const Lock evicting(evicting_mutex_);
  Allocations to_free;
  {
    const Lock lock(mutex_);
    find_idle();
    Allocations& idle = idle_.by_age();
    for (auto next = idle.begin(); next != idle.end() && next->first < released_before;) {
      const auto entry = next++;
      if (gpu_is_idle || !entry->second->free_waits()) evict(entry, to_free);
    }
  }
  free(to_free);
}

bool Cache::free_one_evicted() noexcept {
  Allocations one;
  {
    const Lock lock(mutex_);
    if (evicted_.empty()) return false;
    one.insert(evicted_.extract(evicted_.begin()));
  }
  const std::size_t size = one.begin()->second->size();
  free(one);
  evicted_bytes_ -= size;
  return true;
}

}  // namespace culvert::cuda

// Loads, stores, copies and fences.

#include <atomic>

#include "simulator/ptx/instructions/families.hpp"
#include "simulator/ptx/instructions/lanewise.hpp"
#include "simulator/ptx/machine/addressing.hpp"
#include "simulator/ptx/machine/grid.hpp"

namespace culvert::simulator::ptx {
namespace {

constexpr size_t kLongestVector = 8;

/// A load's or a store's operands are its elements, and then its address.
template <typename T>
Pointers resolve_vector(Warp& warp, const Step& step, Lanes lanes, Use use) {
  const uint32_t count = step.options.count;
  return resolve(warp,
                 {step.options.space, step.operands[count], step.immediate,
                  static_cast<uint32_t>(sizeof(T) * count), use},
                 lanes);
}

template <typename Visit>
void for_lanes(Lanes lanes, Visit visit) {
  if (lanes == kAllLanes) {
    for (int lane = 0; lane < kWarpSize; ++lane) visit(lane);
  } else {
    for (const int lane : EachLane{lanes}) visit(lane);
  }
}

// Other launches and the host may use the same memory at once, so every access is atomic. A
// relaxed one costs no more than a plain one.
template <typename T>
std::atomic_ref<T> element_at(std::byte* vector, int element) {
  return std::atomic_ref(reinterpret_cast<T*>(vector)[element]);
}

template <typename T>
void load(Warp& warp, const Step& step, Lanes lanes) {
  const Pointers pointers = resolve_vector<T>(warp, step, lanes, Use::kRead);
  for (int element = 0; element < step.options.count; ++element) {
    auto* cells = warp.row<Cell<T>>(step.operands[element]);
    for_lanes(lanes, [&](int lane) {
      cells[lane] = element_at<T>(pointers[lane], element).load(std::memory_order_relaxed);
    });
  }
}

template <typename T>
void store(Warp& warp, const Step& step, Lanes lanes) {
  const Pointers pointers = resolve_vector<T>(warp, step, lanes, Use::kWrite);
  for (int element = 0; element < step.options.count; ++element) {
    const auto* cells = warp.row<Cell<T>>(step.operands[element]);
    for_lanes(lanes, [&](int lane) {
      element_at<T>(pointers[lane], element).store(cells[lane], std::memory_order_relaxed);
    });
  }
}

/// A load from a constant address, such as a kernel's parameter, which is the same for all lanes.
void load_uniform(Warp& warp, const Step& step, Lanes lanes) {
  const uint32_t size = step.options.type.bytes();
  const std::byte* vector = resolve_one(warp,
                                        {step.options.space, step.operands[step.options.count],
                                         step.immediate, size * step.options.count, Use::kRead},
                                        first_lane(lanes));
  for (int element = 0; element < step.options.count; ++element) {
    uint64_t value = 0;
    std::memcpy(&value, vector + size * element, size);
    warp.broadcast(step.operands[element], value, lanes);
  }
}

/// LLVM widens a load within its alignment, and so past the end of an array. Only the first
/// `options.mode` bytes of this one are used, and the rest become zero.
void load_front(Warp& warp, const Step& step, Lanes lanes) {
  const uint32_t size = step.options.type.bytes();
  const uint32_t whole = size * step.options.count;
  const Access access{step.options.space, step.operands[step.options.count], step.immediate, whole,
                      Use::kRead,         whole - step.options.mode};
  for (const int lane : EachLane{lanes}) {
    std::byte* vector = resolve_one(warp, access, lane);
    std::array<uint64_t, kLongestVector> values{};
    for (int byte = 0; byte < step.options.mode; ++byte) {
      const uint64_t bits = element_at<uint8_t>(vector, byte).load(std::memory_order_relaxed);
      values[byte / size] |= bits << (8 * (byte % size));
    }
    for (int element = 0; element < step.options.count; ++element) {
      warp.set_cell(step.operands[element], lane, values[element]);
    }
  }
}

void note_poll(Warp& warp, const Step& step, Lanes lanes) {
  uint64_t seen = step.immediate;
  for (const int lane : EachLane{lanes}) {
    seen = Warp::fingerprint(seen, warp.cell(step.operands[0], lane),
                             warp.cell(step.operands[1], lane));
  }
  warp.note_poll(step, seen);
}

void ignore_cache_hints(Decoder& decoder, size_t policy_index) {
  if (decoder.take("L2::cache_hint")) decoder.source(policy_index, kB64);
  decoder.ignore({"L1::", "L2::"});
  decoder.take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  decoder.take("nc");
}

void decode_load(Decoder& decoder) {
  const Ordering ordering = take_ordering(decoder);
  ignore_cache_hints(decoder, 2);
  const Type type = decoder.take_type();
  const std::span destinations =
      decoder.elements(decoder.argument(0), decoder.take_vector_length());
  const Address address = decoder.address(decoder.argument(1), decoder.take_space());

  const std::vector<Operand> values = decoder.temporaries(destinations.size(), type.wide());
  emit_load(decoder, address, type, values);
  if (const size_t used = std::bit_width(decoder.statement().used_bytes);
      used > 0 && used < type.bytes() * values.size()) {
    decoder.last_step().handler = load_front;
    decoder.last_step().options.mode = used;
  }
  if (ordering.shared) {
    decoder.last_step().sharing = Sharing::kLoad;
    decoder.emit(note_poll, {}, {address.base, values[0]}, {}, address.offset);
  }
  if (ordering.acquires) emit_fence(decoder);
  for (size_t index = 0; index < destinations.size(); ++index) {
    decoder.assign_extending(destinations[index], type, values[index]);
  }
}

void decode_store(Decoder& decoder) {
  const Ordering ordering = take_ordering(decoder);
  ignore_cache_hints(decoder, 2);
  const Type type = decoder.take_type();
  const std::span sources = decoder.elements(decoder.argument(1), decoder.take_vector_length());
  const Address address = decoder.address(decoder.argument(0), decoder.take_space());

  std::array<Operand, kLongestVector> values;
  for (size_t index = 0; index < sources.size(); ++index) {
    values[index] = decoder.source_truncating(sources[index], type);
  }
  if (ordering.releases) emit_fence(decoder);
  emit_store(decoder, address, type, std::span(values).first(sources.size()));
  if (ordering.shared) {
    decoder.emit([](Warp& warp, const Step&, Lanes) { warp.note_signal(); }, {}, {});
  }
}

void decode_fence(Decoder& decoder) {
  take_ordering(decoder);
  decoder.take_any({"sc", "gl"});
  const Handler fence = [](Warp& warp, const Step&, Lanes) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    warp.note_possible_wait();
  };
  decoder.emit(fence, {}, {}).sharing = Sharing::kFence;
}

/// The operands are the two addresses and how many bytes to read; the rest become zero.
void copy_to_shared(Warp& warp, const Step& step, Lanes lanes) {
  const uint32_t size = step.options.count;
  const uint32_t* sizes = warp.row<uint32_t>(step.operands[2]);
  const Pointers to =
      resolve(warp, {Space::kShared, step.operands[0], 0, size, Use::kWrite}, lanes);
  for (const int lane : EachLane{lanes}) {
    const uint32_t read = std::min(sizes[lane], size);
    std::memset(to[lane], 0, size);
    if (read == 0) continue;
    // The source is aligned for the whole copy, but only what is read need exist.
    const Access access{Space::kGlobal, step.operands[1], 0, read == size ? size : 1, Use::kRead};
    resolve_one(warp, {access.space, access.base, read - 1, 1, Use::kRead}, lane);
    std::memcpy(to[lane], resolve_one(warp, access, lane), read);
  }
}

// An asynchronous copy completes at once, which leaves nothing to commit or to wait for.
void decode_copy(Decoder& decoder) {
  decoder.take_one({"async"});
  if (decoder.take_any({"commit_group", "wait_all"})) return;
  if (decoder.take("wait_group")) {
    decoder.source(0, kB32);
    return;
  }
  const bool hinted = std::ranges::count(decoder.statement().modifiers, "L2::cache_hint") != 0;
  ignore_cache_hints(decoder, decoder.argument_count() - 1);
  std::array<Operand, 2> addresses;
  for (const int index : {0, 1}) {
    const Address address = decoder.address(decoder.argument(index), decoder.take_space());
    addresses[index] = add(decoder, address.base,
                           decoder.constant(address.offset, address.base.wide ? kB64 : kB32));
  }
  const uint64_t size = decoder.argument(2).literal.bits;
  decoder.require(size == 4 || size == 8 || size == 16, "it copies 4, 8 or 16 bytes");
  Operand read = decoder.constant(size);
  if (decoder.argument_count() - hinted > 3) {
    read = decoder.register_type(decoder.argument(3)) == kPredicate
               ? select(decoder, decoder.constant(0), read, decoder.source(3, kPredicate))
               : decoder.source(3, kB32);
  }
  decoder.emit(copy_to_shared, {}, {addresses[0], addresses[1], read},
               {.count = static_cast<uint8_t>(size)});
}

// A prefetch of any address is harmless.
void decode_prefetch(Decoder& decoder) {
  decoder.ignore({"L1", "L2"});
  decoder.address(decoder.argument(0), decoder.take_space());
}

constexpr Instruction kInstructions[] = {
    {"ld", decode_load},           {"st", decode_store},           {"ldu", decode_load},
    {"fence", decode_fence},       {"membar", decode_fence},       {"cp", decode_copy},
    {"prefetch", decode_prefetch}, {"prefetchu", decode_prefetch},
};

Options vector_options(const Address& address, Type type, size_t count) {
  return {.type = type, .space = address.space, .count = static_cast<uint8_t>(count)};
}

int size_class(Type type) {
  return std::countr_zero(static_cast<unsigned>(type.bytes()));
}

}  // namespace

void emit_load(Decoder& decoder, const Address& address, Type type,
               std::span<const Operand> results) {
  constexpr Handler kLoads[] = {load<uint8_t>, load<uint16_t>, load<uint32_t>, load<uint64_t>};
  const bool uniform = address.base.constant &&
                       (address.space == Space::kParameter || address.space == Space::kConstant);
  decoder.emit(uniform ? load_uniform : kLoads[size_class(type)], results, {&address.base, 1},
               vector_options(address, type, results.size()), address.offset);
}

void emit_store(Decoder& decoder, const Address& address, Type type,
                std::span<const Operand> values) {
  constexpr Handler kStores[] = {store<uint8_t>, store<uint16_t>, store<uint32_t>, store<uint64_t>};
  Step& step = decoder.emit(kStores[size_class(type)], {}, values,
                            vector_options(address, type, values.size()), address.offset);
  step.operands.at(values.size()) = address.base;
}

Ordering take_ordering(Decoder& decoder) {
  decoder.take_any({"cta", "cluster", "gpu", "sys"});
  decoder.take_any({"weak", "mmio"});
  if (decoder.take("acq_rel")) return {true, true, true};
  if (decoder.take("acquire")) return {true, true, false};
  if (decoder.take("release")) return {true, false, true};
  return {decoder.take_any({"volatile", "relaxed"}).has_value()};
}

void emit_fence(Decoder& decoder) {
  const Handler fence = [](Warp&, const Step&, Lanes) {
    std::atomic_thread_fence(std::memory_order_acq_rel);
  };
  decoder.emit(fence, {}, {});
}

std::span<const Instruction> memory_instructions() {
  return kInstructions;
}

}  // namespace culvert::simulator::ptx

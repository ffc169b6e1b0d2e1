// Splitting a device's multiprocessors, and green contexts, by the rules that cuda.h gives.

#include "simulator/core/green_context.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <numeric>

#include "simulator/core/controls.hpp"
#include "simulator/core/stream.hpp"

using namespace culvert::simulator;

namespace {

struct Resource {
  const Device* device;
  Multiprocessors multiprocessors;
  std::uint64_t split = 0;  ///< The call that made it, or zero if it was asked for.
};

/// CUDA has no call that destroys a resource or a descriptor. Each is known by its place, from 1.
struct Resources {
  std::deque<Resource> all;
  std::uint64_t last_split = 0;
};

struct Granularity {
  unsigned least;
  unsigned step;
};

Granularity granularity_of(const Device& device, unsigned flags) {
  if (device.architecture < 80 || (flags & CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING)) {
    return {2, 2};
  }
  return device.architecture < 90 ? Granularity{4, 2} : Granularity{8, 8};
}

std::uint64_t keep(Resource resource) {
  auto& all = global<Resources>().all;
  all.push_back(std::move(resource));
  return all.size();
}

const Resource& kept(std::uint64_t number) {
  const auto& all = global<Resources>().all;
  require_value(number - 1 < all.size(), "CUDA did not make this resource or descriptor");
  return all[number - 1];
}

CUdevResource describe(Resource resource) {
  CUdevResource described{};
  if (resource.multiprocessors.empty()) return described;
  described.type = CU_DEV_RESOURCE_TYPE_SM;
  described.sm.smCount = resource.multiprocessors.size();
  const std::uint64_t number = keep(std::move(resource));
  std::memcpy(described._internal_padding, &number, sizeof number);
  return described;
}

const Resource& resource_of(const CUdevResource& described) {
  require(described.type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE,
          "the resource is not of multiprocessors");
  std::uint64_t number = 0;
  std::memcpy(&number, described._internal_padding, sizeof number);
  return kept(number);
}

}  // namespace

CUresult cuDeviceGetDevResource(CUdevice ordinal, CUdevResource* resource, CUdevResourceType type) {
  return call([&] {
    const Device& device = find_device(ordinal);
    require(controls().driver_version >= 12040 && device.architecture >= 60,
            CUDA_ERROR_NOT_SUPPORTED, "green contexts need CUDA 12.4 and compute capability 6.0");
    require(type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE,
            "the type is unknown");
    Multiprocessors all(controls().multiprocessors);
    std::iota(all.begin(), all.end(), 0);
    argument(resource) = describe({&device, std::move(all)});
  });
}

CUresult cuDevSmResourceSplitByCount(CUdevResource* groups, unsigned* count,
                                     const CUdevResource* input, CUdevResource* remainder,
                                     unsigned flags, unsigned least) {
  return call([&] {
    const Resource& whole = resource_of(argument(input));
    require(whole.split == 0, CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION,
            "the result of a split must become a green context before it is split again");
    require_value((flags & ~CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING) == 0,
                  "a flag is unknown, or not simulated");
    require_value(least <= whole.multiprocessors.size(), "the input has fewer multiprocessors");
    const Granularity rule = granularity_of(*whole.device, flags);
    const unsigned each = (std::max(least, rule.least) + rule.step - 1) / rule.step * rule.step;
    const unsigned most = whole.multiprocessors.size() / each;
    argument(count) = groups != nullptr ? std::min(argument(count), most) : most;
    if (groups == nullptr) return;

    // A real GPU's groups need not be runs of %smid, so these are dealt out in turn.
    std::vector<Multiprocessors> dealt(*count + 1);
    for (unsigned index = 0; index < whole.multiprocessors.size(); ++index) {
      dealt[index < *count * each ? index % *count : *count].push_back(
          whole.multiprocessors[index]);
    }
    const std::uint64_t split = ++global<Resources>().last_split;
    for (unsigned group = 0; group < *count; ++group) {
      groups[group] = describe({whole.device, dealt[group], split});
    }
    set_if_wanted(remainder, describe({whole.device, dealt.back(), split}));
  });
}

CUresult cuDevResourceGenerateDesc(CUdevResourceDesc* descriptor, CUdevResource* resources,
                                   unsigned count) {
  return call([&] {
    require_value(count > 0, "no resource is given");
    Resource joined = resource_of(argument(resources));
    for (const CUdevResource& each : std::span(resources, count).subspan(1)) {
      const Resource& next = resource_of(each);
      require(next.split == joined.split && next.split != 0,
              CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION, "the resources are not of one split");
      std::ranges::copy(next.multiprocessors, std::back_inserter(joined.multiprocessors));
    }
    argument(descriptor) = reinterpret_cast<CUdevResourceDesc>(keep(std::move(joined)));
  });
}

CUresult cuGreenCtxCreate(CUgreenCtx* handle, CUdevResourceDesc descriptor, CUdevice ordinal,
                          unsigned flags) {
  return call([&] {
    CUgreenCtx& result = argument(handle);
    Device& device = find_device(ordinal);
    const Resource& resource = kept(reinterpret_cast<std::uint64_t>(descriptor));
    require_value(flags == CU_GREEN_CTX_DEFAULT_STREAM, "the default stream's flag is required");
    require(resource.device == &device, CUDA_ERROR_INVALID_DEVICE,
            "the resources are another device's");
    drain(device);
    device.require_healthy();
    Context& primary = primary_context(device);
    primary.activate();
    ++device.primary_references;
    result = publish(std::make_shared<GreenContext>(primary, resource.multiprocessors));
  });
}

CUresult cuGreenCtxDestroy(CUgreenCtx handle) {
  return give_back([&] {
    const auto green = find<GreenContext>(handle);
    if (green->streams > 0) misuse("the green context has streams, which could never be destroyed");
    Device& device = green->context->device;
    // CUDA does not promise that this leaves running kernels alone.
    drain(device);
    destroy(*green);
    if (--device.primary_references == 0) device.primary->deactivate();
  });
}

CUresult cuGreenCtxStreamCreate(CUstream* handle, CUgreenCtx owner, unsigned flags, int priority) {
  return call([&] {
    CUstream& result = argument(handle);
    const auto green = find<GreenContext>(owner);
    require_value(flags == CU_STREAM_NON_BLOCKING, "the stream must be non-blocking");
    const auto stream = std::make_shared<Stream>(
        *green->context, flags, std::clamp(priority, Stream::kGreatestPriority, 0));
    stream->green_context = green;
    ++green->streams;
    result = publish(stream);
  });
}

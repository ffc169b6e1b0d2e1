// Every entry point, with each argument of a valid call spoilt in turn. The valid call comes last,
// which shows that only the spoilt argument was wrong, and that the refusals did no harm.

#include <fmt/core.h>

#include <cstring>

#include "tests/api/valid_calls.hpp"

namespace culvert::test {
namespace {

using Kind = Argument::Kind;

const std::map<std::type_index, cl_int> kBadHandleCodes = {
    {typeid(cl_platform_id), CL_INVALID_PLATFORM},
    {typeid(cl_device_id), CL_INVALID_DEVICE},
    {typeid(cl_context), CL_INVALID_CONTEXT},
    {typeid(cl_command_queue), CL_INVALID_COMMAND_QUEUE},
    {typeid(cl_mem), CL_INVALID_MEM_OBJECT},
    {typeid(cl_sampler), CL_INVALID_SAMPLER},
    {typeid(cl_program), CL_INVALID_PROGRAM},
    {typeid(cl_kernel), CL_INVALID_KERNEL},
    {typeid(cl_event), CL_INVALID_EVENT},
    {typeid(cl_command_buffer_khr), CL_INVALID_COMMAND_BUFFER_KHR},
    {typeid(cl_mutable_command_khr), CL_INVALID_MUTABLE_COMMAND_KHR}};

/// Sums of the first wrap around, and products of the last; the others are aligned or negative.
constexpr std::size_t kAbsurdSizes[] = {SIZE_MAX, SIZE_MAX - 15, std::size_t{1} << 63,
                                        std::size_t{1} << 62};

bool is_handle(const Argument& argument) {
  return argument.kind == Kind::handle || argument.kind == Kind::handles;
}

bool belongs_to_context(const Argument& argument) {
  return is_handle(argument) && argument.word != 0 &&
         argument.handle_type != typeid(cl_platform_id) &&
         argument.handle_type != typeid(cl_device_id);
}

/// One argument of one call.
class Target {
 public:
  Target(const ValidCall& call, std::size_t index) : call_(call), index_(index) {}

  const ValidCall& call() const { return call_; }
  const Argument& argument() const { return call_.arguments[index_]; }
  bool is_first() const { return index_ == 0; }

  cl_int with(std::uintptr_t word) const {
    std::vector<Argument> arguments = call_.arguments;
    arguments[index_].word = word;
    ++spoilt;
    return call_.call(arguments);
  }
  cl_int with(const void* pointer) const { return with(reinterpret_cast<std::uintptr_t>(pointer)); }
  cl_int with_handle(void* handle) const {
    const void* const list[] = {handle, handle, handle};
    return with(argument().kind == Kind::handles ? static_cast<const void*>(list) : handle);
  }

  /// The room for a query's answer may be as large as it likes.
  bool is_capacity() const {
    return call_.name.starts_with("clGet") && index_ + 3 == call_.arguments.size();
  }

  cl_int bad_handle_code() const {
    const bool wait_list = argument().kind == Kind::handles &&
                           argument().handle_type == typeid(cl_event) &&
                           !call_.name.ends_with("WaitForEvents");
    return wait_list ? CL_INVALID_EVENT_WAIT_LIST : kBadHandleCodes.at(argument().handle_type);
  }

  static inline std::size_t spoilt = 0;

 private:
  const ValidCall& call_;
  std::size_t index_;
};

class Handles : public ApiTest {
 protected:
  void spoil_each(const std::function<void(const Stage&, const Target&)>& spoil) {
    const Stage stage;
    Target::spoilt = 0;
    for (const ValidCall& call : stage.calls()) {
      for (std::size_t index = 0; index < call.arguments.size(); ++index) {
        SCOPED_TRACE(fmt::format("{}, argument {}", call.name, index));
        spoil(stage, {call, index});
      }
      EXPECT_CL(call.call(call.arguments), call.code) << call.name;
    }
    EXPECT_OK(clFinish(stage.queue()));
    EXPECT_GT(Target::spoilt, 50U);
    RecordProperty("spoilt_calls", std::to_string(Target::spoilt));
  }
};

TEST_F(Handles, LeadToATableWithNoEmptySlot) {
  // The slots for Direct3D and DirectX exist only on Windows, but are filled all the same.
  std::array<void*, sizeof(cl_icd_dispatch) / sizeof(void*)> slots{};
  std::memcpy(slots.data(), &dispatch_table(), sizeof slots);
  EXPECT_THAT(slots, testing::Each(testing::NotNull()));
}

TEST_F(Handles, ThatAreNullOfAnotherTypeOrAnotherDriversAreRefused) {
  const cl_icd_dispatch other_table{};
  std::array<const void*, 64> foreign{&other_table};
  spoil_each([&](const Stage& stage, const Target& target) {
    const Argument& argument = target.argument();
    if (!is_handle(argument)) return;
    std::vector<void*> bad{foreign.data()};
    for (const auto& [type, handle] : stage.handles()) {
      if (type != argument.handle_type) bad.push_back(handle);
    }
    // A null platform means the default one, and a null device a kernel's only one.
    if (argument.word != 0 && argument.handle_type != typeid(cl_platform_id) &&
        !(argument.handle_type == typeid(cl_device_id) &&
          target.call().arguments[0].handle_type == typeid(cl_kernel))) {
      bad.push_back(nullptr);
    }
    for (void* handle : bad) {
      if (target.call().code == CL_SUCCESS || target.is_first()) {
        EXPECT_CL(target.with_handle(handle), target.bad_handle_code());
      } else {
        EXPECT_NE(target.with_handle(handle), CL_SUCCESS);
      }
    }
  });
}

TEST_F(Handles, OfAnotherContextAreRefused) {
  const Stage other;
  // Where a call needs an image, it must be offered an image.
  const auto counterpart = [&](const Stage& stage, const Target& target) {
    const ValidCall& call = other.calls()[&target.call() - stage.calls().data()];
    return call.arguments[&target.argument() - target.call().arguments.data()].word;
  };
  spoil_each([&](const Stage& stage, const Target& target) {
    if (belongs_to_context(target.argument()) &&
        std::ranges::count_if(target.call().arguments, belongs_to_context) > 1) {
      EXPECT_NE(target.with(counterpart(stage, target)), CL_SUCCESS);
    }
  });
}

TEST_F(Handles, ThatAreGoodGetAnErrorForAbsurdSizes) {
  spoil_each([](const Stage&, const Target& target) {
    const Argument& argument = target.argument();
    for (const std::size_t size : kAbsurdSizes) {
      SCOPED_TRACE(fmt::format("{:#x}", size));
      const auto refusal =
          testing::AllOf(testing::Lt(CL_SUCCESS), testing::Ne(CL_OUT_OF_HOST_MEMORY));
      if (argument.kind == Kind::size && !target.is_capacity()) {
        EXPECT_THAT(target.with(size), refusal);
      }
      for (std::size_t axis = 0; argument.kind == Kind::sizes && axis < 3; ++axis) {
        std::array<std::size_t, 3> sizes{};
        std::copy_n(reinterpret_cast<const std::size_t*>(argument.word), 3, sizes.begin());
        sizes[axis] = size;
        EXPECT_THAT(target.with(sizes.data()), refusal) << "axis " << axis;
      }
    }
  });
}

TEST_F(Handles, ThatAreGoodSurviveNullPointers) {
  spoil_each([](const Stage&, const Target& target) {
    const Kind kind = target.argument().kind;
    if (kind == Kind::handles) EXPECT_LT(target.with(nullptr), CL_SUCCESS);
    if (kind == Kind::sizes || kind == Kind::pointer) EXPECT_LE(target.with(nullptr), CL_SUCCESS);
  });
}

TEST_F(Handles, LaterInAListAreCheckedToo) {
  const Event event = make_user_event();
  const Memory buffer = make_buffer(4);
  const auto wrong = [&]<typename Handle>(Handle first) {
    return std::array{first, reinterpret_cast<Handle>(queue())};
  };
  EXPECT_CL(dispatch_table().clWaitForEvents(2, wrong(event.get()).data()), CL_INVALID_EVENT);
  EXPECT_CL(clEnqueueMarkerWithWaitList(queue(), 2, wrong(event.get()).data(), nullptr),
            CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_CL(clEnqueueMarkerWithWaitList(queue(), 0, event.list(), nullptr),
            CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_CL(
      clEnqueueMigrateMemObjects(queue(), 2, wrong(buffer.get()).data(), 0, 0, nullptr, nullptr),
      CL_INVALID_MEM_OBJECT);
  EXPECT_CL(code_of(clCreateContext, nullptr, 2, wrong(device()).data(), nullptr, nullptr),
            CL_INVALID_DEVICE);
  const Stage other;
  const cl_event both[] = {event, static_cast<cl_event>(other.handles().at(typeid(cl_event)))};
  EXPECT_CL(clWaitForEvents(2, both), CL_INVALID_CONTEXT);
}

TEST_F(Handles, AreCheckedByTheCallsThatHaveNoErrorCode) {
  auto* wrong = reinterpret_cast<cl_context>(queue());
  void* shared = clSVMAlloc(context(), CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0);
  for (cl_context bad : {wrong, cl_context{}}) {
    EXPECT_EQ(dispatch_table().clSVMAlloc(bad, 0, 4, 0), nullptr);
    dispatch_table().clSVMFree(bad, shared);
  }
  for (const std::size_t size : kAbsurdSizes) EXPECT_EQ(clSVMAlloc(context(), 0, size, 0), nullptr);
  EXPECT_OK(clEnqueueSVMMigrateMem(queue(), 1, const_cast<const void**>(&shared), nullptr, 0, 0,
                                   nullptr, nullptr));
  EXPECT_OK(clFinish(queue()));
  clSVMFree(context(), shared);
  EXPECT_EQ(dispatch_table().clGetExtensionFunctionAddressForPlatform(
                reinterpret_cast<cl_platform_id>(wrong), "clCreateBufferNV"),
            nullptr);
  EXPECT_EQ(dispatch_table().clGetExtensionFunctionAddress(nullptr), nullptr);
}

}  // namespace
}  // namespace culvert::test

#include "tests/support/waiting.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#include "lib/support/error.hpp"

namespace culvert::test {
namespace {

enum Word { kOpen, kState, kWords };
enum State : cl_uint { kIdle, kRunning, kOpened, kGaveUp };

constexpr const char* kGateSource = R"(
  kernel void gate(volatile global uint* words) {
    words[1] = 1;
    uint turns = 0;
    while (words[0] == 0 && turns < 30000000) ++turns;
    words[1] = words[0] != 0 ? 2 : 3;
  })";

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

Gate::Gate(cl_context context)
    : context_(context), kernel_(create(clCreateKernel, build_in(context, kGateSource), "gate")) {
  words_ = static_cast<cl_uint*>(clSVMAlloc(
      context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, kWords * sizeof(cl_uint), 0));
  require(words_ != nullptr, CL_OUT_OF_RESOURCES, "a gate needs fine-grained shared memory");
  words_[kState] = kIdle;
  check(clSetKernelArgSVMPointer(kernel_, 0, words_));
}

Gate::~Gate() {
  open();
  if (event_ != nullptr) clWaitForEvents(1, event_.list());
  EXPECT_NE(words_[kState], kGaveUp) << "something waited for the gate's kernel";
  clSVMFree(context_, words_);
}

const Event& Gate::close(cl_command_queue queue) {
  if (event_ != nullptr) wait_for(event_);
  words_[kOpen] = 0;
  words_[kState] = kIdle;
  const std::size_t one = 1;
  check(clEnqueueNDRangeKernel(queue, kernel_, 1, nullptr, &one, &one, 0, nullptr, event_.out()));
  check(clFlush(queue));
  require(eventually([&] { return holds(); }), CL_INVALID_OPERATION, "the gate never started");
  return event_;
}

void Gate::open() {
  std::atomic_ref(words_[kOpen]).store(1);
}

bool Gate::holds() const {
  return std::atomic_ref(words_[kState]).load() == kRunning;
}

ReportingContext::ReportingContext() {
  const auto keep = [](const char* message, const void*, std::size_t, void* self) {
    auto& owner = *static_cast<ReportingContext*>(self);
    const std::lock_guard lock(owner.mutex_);
    owner.messages_ += std::string(message) + "\n";
  };
  cl_device_id first = device();
  context_ = create(clCreateContext, nullptr, 1, &first, +keep, this);
}

std::string ReportingContext::messages() const {
  const std::lock_guard lock(mutex_);
  return messages_;
}

void on_status(cl_event event, cl_int status, std::function<void(cl_int)> action) {
  using Action = std::function<void(cl_int)>;
  const auto run = [](cl_event, cl_int reached, void* erased) {
    (*std::unique_ptr<Action>(static_cast<Action*>(erased)))(reached);
  };
  check(clSetEventCallback(event, status, run, new Action(std::move(action))));
}

}  // namespace culvert::test

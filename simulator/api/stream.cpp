// Streams, events and capture.

#include "simulator/core/stream.hpp"

#include <algorithm>

#include "simulator/core/controls.hpp"

using namespace culvert::simulator;

namespace {

void create_stream(CUstream& handle, unsigned flags, int priority) {
  Context& context = current_context();
  require_value((flags & ~CU_STREAM_NON_BLOCKING) == 0, "a flag is unknown");
  const auto stream =
      std::make_shared<Stream>(context, flags, std::clamp(priority, Stream::kGreatestPriority, 0));
  handle = publish(stream);
  if (flags == CU_STREAM_DEFAULT) context.blocking_streams.insert(stream.get());
}

CUstreamCaptureStatus capture_status(const Stream& stream) {
  if (!stream.capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return stream.capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                     : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

void check_mode(CUstreamCaptureMode mode) {
  require_value(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, "the capture mode is unknown");
}

}  // namespace

CUresult cuStreamCreate(CUstream* handle, unsigned flags) {
  return call([&] { create_stream(argument(handle), flags, 0); });
}

CUresult cuStreamCreateWithPriority(CUstream* handle, unsigned flags, int priority) {
  return call([&] { create_stream(argument(handle), flags, priority); });
}

CUresult cuStreamDestroy(CUstream handle) {
  return give_back([&] { destroy(*find<Stream>(handle)); });
}

CUresult cuStreamGetPriority(CUstream handle, int* priority) {
  return call([&] { argument(priority) = Stream::resolve(handle)->priority; });
}

CUresult cuStreamGetFlags(CUstream handle, unsigned* flags) {
  return call([&] { argument(flags) = Stream::resolve(handle)->flags; });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return call([&] { argument(context) = Stream::resolve(handle)->context->handle(); });
}

CUresult cuStreamQuery(CUstream handle) {
  return call([&] { return poll(Stream::resolve(handle)->end()); });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return call([&] {
    forbid_during_capture();
    const auto stream = Stream::resolve(handle);
    wait_for(stream->end());
    stream->context->device.require_healthy();
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return call([&] {
    require_value(flags == CU_EVENT_WAIT_DEFAULT, "a flag is unknown, or not simulated");
    Stream::resolve(stream)->wait(*find<Event>(event));
  });
}

CUresult cuEventCreate(CUevent* handle, unsigned flags) {
  return call([&] {
    CUevent& result = argument(handle);
    require_value((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0,
                  "a flag is unknown, or not simulated");
    result = publish(std::make_shared<Event>(current_context(), flags));
  });
}

CUresult cuEventDestroy(CUevent handle) {
  return give_back([&] { destroy(*find<Event>(handle)); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call([&] { Stream::resolve(stream)->record(*find<Event>(event)); });
}

CUresult cuEventQuery(CUevent handle) {
  return call([&] { return poll(find<Event>(handle)->recorded()); });
}

CUresult cuEventSynchronize(CUevent handle) {
  return call([&] {
    forbid_during_capture();
    const auto event = find<Event>(handle);
    wait_for(event->recorded());
    event->context->device.require_healthy();
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start_handle, CUevent end_handle) {
  return call([&] {
    const auto start = find<Event>(start_handle);
    const auto end = find<Event>(end_handle);
    require(start->context == end->context, CUDA_ERROR_INVALID_HANDLE,
            "the events belong to different contexts");
    require(((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING) == 0, CUDA_ERROR_INVALID_HANDLE,
            "an event was made without timing");
    require(start->recorded() && end->recorded(), CUDA_ERROR_INVALID_HANDLE,
            "an event was never recorded");
    if (!start->operation->finished || !end->operation->finished) return CUDA_ERROR_NOT_READY;
    argument(milliseconds) =
        std::chrono::duration<double, std::milli>(end->operation->time - start->operation->time)
            .count() *
        static_cast<double>(controls().clock_rate) / 1e6;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return call([&] {
    check_mode(mode);
    Stream::resolve(handle)->begin_capture(mode);
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return give_back([&] {
    argument(graph) = nullptr;
    *graph = handle_of(*Stream::resolve(handle)->end_capture());
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return call([&] { argument(status) = capture_status(*Stream::resolve(handle)); });
}

CUresult cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                                   CUgraph* graph, const CUgraphNode** dependencies,
                                   size_t* count) {
  return call([&] {
    const auto stream = Stream::resolve(handle);
    argument(status) = capture_status(*stream);
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
    set_if_wanted(id, stream->capture->id);
    set_if_wanted(graph, handle_of(*stream->capture->graph));
    set_if_wanted(dependencies, stream->frontier.data());
    set_if_wanted(count, stream->frontier.size());
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return give_back([&] {
    check_mode(argument(mode));
    std::swap(*mode, thread_capture_mode());
  });
}

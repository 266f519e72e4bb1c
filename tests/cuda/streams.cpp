// Streams and events. Work runs as late as it may: only when something waits for it.
#include <unistd.h>

#include <cmath>

#include "tests/cuda/sensors.h"
#include "tests/cuda/state.h"

namespace standin {
namespace {

constexpr double kEventTicksPerMs = 2000;
constexpr int kFirstDriverWithElapsedTime2 = 12080;

bool is_special(CUstream stream) {
  return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

bool is_done(const Mark& mark) { return !mark.queue || mark.queue->done >= mark.count; }

void run_until(const Mark& mark) {
  while (!is_done(mark) && state.fault == CUDA_SUCCESS) {
    Queue& queue = *mark.queue;
    const Work work = std::move(queue.pending.front());
    queue.pending.pop_front();
    for (const Mark& earlier : work.after) run_until(earlier);
    if (work.run && state.fault == CUDA_SUCCESS) {
      expose_memory_to(queue.device);
      work.run();
    }
    ++queue.done;
    if (work.kind == WorkKind::kGate) --queue.pending_gates;
    if (queue.pending.empty()) std::erase(state.contexts.at(queue.context).busy, mark.queue);
  }
}

void finish_stream(CUstream stream) {
  Queue& queue = queue_of(stream);
  require_uncaptured(queue);
  enqueue(queue, {WorkKind::kSilent});
  finish(queue.end());
}

void finish_event(CUevent handle) {
  const Event& event = find_in_context(state.events, handle);
  require(!event.capture, CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capture");
  finish(event.mark);
}

double event_time_ms(CUevent handle) {
  const Event& event = find_in_context(state.events, handle);
  require(event.is_timed, CUDA_ERROR_INVALID_HANDLE, "the event was made without timing");
  require(event.mark.queue != nullptr, CUDA_ERROR_INVALID_HANDLE, "the event was never recorded");
  require(is_done(event.mark), CUDA_ERROR_NOT_READY, "nothing has waited for the event");
  return *event.time_ms;
}

CUresult elapsed_time(float* milliseconds, CUevent start, CUevent end) {
  return call("cuEventElapsedTime", [&] {
    const double interval_ms = event_time_ms(end) - event_time_ms(start);
    given(milliseconds) = static_cast<float>(note_interval(interval_ms));
  });
}

}  // namespace

std::shared_ptr<Queue> new_queue(CUcontext context, bool joins_legacy_stream) {
  auto queue = std::make_shared<Queue>();
  queue->context = context;
  queue->device = state.contexts.at(context).device;
  queue->joins_legacy_stream = joins_legacy_stream;
  return queue;
}

Queue& queue_of(CUstream stream) {
  CUcontext handle = current_context();
  Context& context = state.contexts.at(handle);
  if (stream == CU_STREAM_PER_THREAD) {
    std::shared_ptr<Queue>& queue = context.thread_streams[gettid()];
    if (!queue) queue = new_queue(handle, true);
    return *queue;
  }
  if (is_special(stream)) return *context.legacy_stream;
  Queue& queue = *find(state.streams, stream);
  require(queue.context == handle, CUDA_ERROR_INVALID_HANDLE, "a stream of another context");
  return queue;
}

void enqueue(Queue& queue, Work work) {
  check_work_beside_captures(queue);
  if (queue.capture) return queue.capture->works.push_back(std::move(work));
  Context& context = state.contexts.at(queue.context);
  if (queue.joins_legacy_stream) work.after.push_back(context.legacy_stream->end());
  if (&queue == context.legacy_stream.get()) {
    for (const std::shared_ptr<Queue>& other : context.busy) {
      if (other->joins_legacy_stream) work.after.push_back(other->end());
    }
  }
  if (work.kind != WorkKind::kSilent) {
    note_timed_work_queued();
    const double latency_ms = queue.pending_gates > 0 ? 0 : number_setting("STANDIN_LATENCY_MS", 0);
    work.run = [device = queue.device, latency_ms, run = std::move(work.run)] {
      device->clock_ms += latency_ms;
      run();
    };
  }
  if (work.kind == WorkKind::kGate) ++queue.pending_gates;
  if (queue.pending.empty()) context.busy.push_back(queue.shared_from_this());
  queue.pending.push_back(std::move(work));
}

void finish(const Mark& mark) {
  run_until(mark);
  expose_memory_to(nullptr);
  if (state.fault != CUDA_SUCCESS) throw Failure{state.fault};
}

void finish(CUcontext context) {
  const std::vector<std::shared_ptr<Queue>>& busy = state.contexts.at(context).busy;
  while (!busy.empty()) finish(busy.front()->end());
}

extern "C" {

CUresult cuStreamCreate(CUstream* phStream, unsigned Flags) {
  return call(__func__, [&] {
    require(Flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    std::shared_ptr<Queue> queue = new_queue(current_context(), Flags != CU_STREAM_NON_BLOCKING);
    state.streams[given(phStream) = new_handle<CUstream>()] = std::move(queue);
  });
}

CUresult cuStreamDestroy(CUstream hStream) {
  return call(__func__, [&] {
    queue_of(hStream);
    require(state.streams.erase(hStream) == 1, CUDA_ERROR_INVALID_HANDLE, "it is a default stream");
  });
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext* pctx) {
  return call(__func__, [&] {
    given(pctx) = is_special(hStream) ? current_context() : find(state.streams, hStream)->context;
  });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return call(__func__, [&] { finish_stream(hStream); });
}

CUresult cuStreamQuery(CUstream hStream) {
  return call(__func__, [&] { finish_stream(hStream); });
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
  return call(__func__, [&] {
    require(Flags == 0, CUDA_ERROR_INVALID_VALUE, "the stand-in has no flags for it");
    Queue& queue = queue_of(hStream);
    const Event& event = find(state.events, hEvent);
    const bool is_uncaptured_work = queue.capture && !event.capture && event.mark.queue;
    if (is_uncaptured_work) queue.capture->is_spoiled = true;
    require(!is_uncaptured_work, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
            "a captured stream waits for work outside its capture");
    require(!event.capture || event.capture == queue.capture, CUDA_ERROR_CAPTURED_EVENT,
            "the event was last recorded in a capture");
    if (!queue.capture) enqueue(queue, {.kind = WorkKind::kSilent, .after = {event.mark}});
  });
}

CUresult cuEventCreate(CUevent* phEvent, unsigned Flags) {
  return call(__func__, [&] {
    const bool is_timed = !(Flags & CU_EVENT_DISABLE_TIMING);
    require(Flags < 8 && !(is_timed && (Flags & CU_EVENT_INTERPROCESS)), CUDA_ERROR_INVALID_VALUE,
            "bad flags");
    CUcontext context = current_context();
    state.events[given(phEvent) = new_handle<CUevent>()] = {context, is_timed};
  });
}

CUresult cuEventDestroy(CUevent hEvent) {
  return call(__func__, [&] {
    find_in_context(state.events, hEvent);
    state.events.erase(hEvent);
  });
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  return call(__func__, [&] {
    Event& event = find_in_context(state.events, hEvent);
    Queue& queue = queue_of(hStream);
    if ((event.capture = queue.capture)) return;
    event.time_ms = std::make_shared<double>();
    enqueue(queue, {WorkKind::kTimed, [device = queue.device, time_ms = event.time_ms] {
                      *time_ms = std::round(device->clock_ms * kEventTicksPerMs) / kEventTicksPerMs;
                    }});
    event.mark = queue.end();
  });
}

CUresult cuEventSynchronize(CUevent hEvent) {
  return call(__func__, [&] { finish_event(hEvent); });
}

CUresult cuEventQuery(CUevent hEvent) {
  return call(__func__, [&] { finish_event(hEvent); });
}

// Drivers before 12.8 have only the bare name. Its arguments are the same, so it works on all.
CUresult bare_elapsed_time(float* milliseconds, CUevent start, CUevent end) asm("cuEventElapsedTime");
CUresult bare_elapsed_time(float* milliseconds, CUevent start, CUevent end) {
  return elapsed_time(milliseconds, start, end);
}

// Through this, dlsym gives null for the versioned name on such a driver.
decltype(&elapsed_time) resolve_elapsed_time() {
  return driver_version() >= kFirstDriverWithElapsedTime2 ? &elapsed_time : nullptr;
}
[[gnu::ifunc("resolve_elapsed_time")]] CUresult versioned_elapsed_time(float*, CUevent,
                                                                       CUevent) asm("cuEventElapsedTime_v2");
}

}  // namespace standin

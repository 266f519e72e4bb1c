// Graphs that are captured from one stream, and the rules of capture.
#include <unistd.h>

#include <set>

#include "tests/cuda/state.h"

namespace standin {
namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// Calls `action` for each queue that is being captured.
template <class Action>
void each_captured(const Action& action) {
  for (const auto& entry : state.streams) {
    if (entry.second->capture) action(*entry.second);
  }
}

[[noreturn]] void spoil(Graph& capture, CUresult result, const char* misuse) {
  capture.is_spoiled = true;
  throw Failure{result, misuse};
}

}  // namespace

// NVIDIA does not list the "potentially unsafe" calls, so the stand-in counts all that allocate, load or
// wait.
void check_call_beside_captures(std::string_view name) {
  static const auto& unsafe = *new std::set<std::string_view>{
      "cuCtxSynchronize", "cuEventQuery",   "cuEventSynchronize", "cuMemAlloc",
      "cuMemFree",        "cuMemFreeHost",  "cuMemHostAlloc",     "cuMemPoolCreate",
      "cuModuleLoadData", "cuModuleUnload", "cuStreamQuery",      "cuStreamSynchronize"};
  each_captured([&](const Queue& queue) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || !unsafe.contains(name.substr(0, name.find('_'))))
      return;
    Graph& capture = *queue.capture;
    const bool is_global =
        capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (is_global || (capture.thread == gettid() && capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED))
      spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream is being captured");
  });
}

void require_uncaptured(Queue& queue) {
  if (queue.capture)
    spoil(*queue.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
          "it waits for a captured stream, or copies pageable memory on one");
}

void check_work_beside_captures(const Queue& queue) {
  require(!queue.capture || !queue.capture->is_spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
          "the capture was spoiled");
  if (&queue != state.contexts.at(queue.context).legacy_stream.get()) return;
  each_captured([&](const Queue& other) {
    if (other.context == queue.context && other.joins_legacy_stream)
      spoil(*other.capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
            "the legacy stream is used while a blocking one is captured");
  });
}

extern "C" {

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return call(__func__, [&] { std::swap(given(mode), thread_mode); });
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  return call(__func__, [&] {
    require(state.streams.contains(hStream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "a default stream cannot be captured");
    Queue& queue = queue_of(hStream);
    require(!queue.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is being captured already");
    queue.capture = std::make_shared<Graph>(Graph{mode, gettid()});
  });
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus* captureStatus) {
  return call(__func__, [&] {
    const std::shared_ptr<Graph>& capture = queue_of(hStream).capture;
    given(captureStatus) = !capture              ? CU_STREAM_CAPTURE_STATUS_NONE
                           : capture->is_spoiled ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                 : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  });
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return call(__func__, [&] {
    std::shared_ptr<Graph> graph = std::move(queue_of(hStream).capture);
    require(graph != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
    require(!graph->is_spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture was spoiled");
    require(graph->allocations.empty(), CUDA_ERROR_INVALID_VALUE,
            "the graph does not free its memory, so it can run only once");
    state.graphs[given(phGraph) = new_handle<CUgraph>()] = std::move(graph);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* phGraphExec, CUgraph hGraph, unsigned long long /*flags*/) {
  return call(__func__, [&] {
    const std::shared_ptr<Graph>& graph = find(state.graphs, hGraph);
    state.executable_graphs[given(phGraphExec) = new_handle<CUgraphExec>()] = graph;
  });
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return call(__func__, [&] {
    for (const Work& work : find(state.executable_graphs, hGraphExec)->works)
      enqueue(queue_of(hStream), work);
  });
}
}

}  // namespace standin

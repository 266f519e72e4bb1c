#include <unistd.h>

#include "tests/cuda/state.h"

namespace standin {
namespace {

// No destructor, so that it still serves a program's static destructors.
thread_local struct {
  std::array<CUcontext, 64> handles;
  size_t depth;
} context_stack;

void push_context(CUcontext context) {
  require(context_stack.depth < context_stack.handles.size(), CUDA_ERROR_INVALID_VALUE,
          "contexts are pushed and never popped");
  context_stack.handles[context_stack.depth++] = context;
}

Context& usable_context(CUcontext handle, CUresult otherwise = CUDA_ERROR_INVALID_CONTEXT) {
  Context& context = find(state.contexts, handle, otherwise);
  device_at(context.device->ordinal);
  return context;
}

// Counts a new context, or throws if the compute mode refuses it. MPS's clients all use their server's
// context, so an exclusive card takes any number of them, and no other process while it has one.
std::shared_ptr<Seat> seat_on(const Card& card) {
  if (compute_mode() == CU_COMPUTEMODE_PROHIBITED) throw Failure{CUDA_ERROR_DEVICE_UNAVAILABLE};
  auto seat = std::make_shared<Seat>(contexts_on(card));
  if (compute_mode() == CU_COMPUTEMODE_EXCLUSIVE_PROCESS && !state.mps_seat && seat->others() > 0) {
    append_line("contexts", text("refused ", card.uuid_text(), " pid=", getpid()));
    throw Failure{CUDA_ERROR_DEVICE_UNAVAILABLE};
  }
  append_line("contexts", text("made ", card.uuid_text(), " pid=", getpid(), " others=", seat->others()));
  return seat;
}

void create_context(CUcontext handle, Device& device) {
  Context& context =
      state.contexts[handle] = {.device = &device, .id = ++state.handles, .seat = seat_on(device.card)};
  context.legacy_stream = new_queue(handle, false);
}

void destroy_context(CUcontext context) {
  finish(context);
  for (auto next = state.modules.begin(); next != state.modules.end();) {
    const auto& [handle, module] = *next++;
    if (module.context == context) unload(handle);
  }
  for (auto next = state.regions.begin(); next != state.regions.end();) {
    const auto& [start, region] = *next++;
    if (region.context == context) release(start);
  }
  std::erase_if(state.events, [&](const auto& event) { return event.second.context == context; });
  std::erase_if(state.streams, [&](const auto& stream) { return stream.second->context == context; });
  state.contexts.erase(context);
}

}  // namespace

CUcontext current_context() {
  require(context_stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  CUcontext context = context_stack.handles[context_stack.depth - 1];
  usable_context(context, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return context;
}

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  return call(__func__, [&] {
    Device& device = device_at(dev);
    // Its handle outlives a reset; its id does not.
    if (!device.primary) device.primary = new_handle<CUcontext>();
    given(pctx) = device.primary;
    if (device.primary_holds == 0) create_context(device.primary, device);
    ++device.primary_holds;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  return call(__func__, [&] {
    Device& device = device_at(dev);
    require(device.primary_holds > 0, CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
    if (--device.primary_holds == 0) destroy_context(device.primary);
  });
}

CUresult cuCtxCreate(CUcontext* pctx, CUctxCreateParams* /*ctxCreateParams*/, unsigned flags, CUdevice dev) {
  return call(__func__, [&] {
    require(flags <= CU_CTX_FLAGS_MASK, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    Device& device = device_at(dev);
    create_context(given(pctx) = new_handle<CUcontext>(), device);
    push_context(*pctx);
  });
}

CUresult cuCtxDestroy(CUcontext ctx) {
  return call(__func__, [&] {
    require(usable_context(ctx).device->primary != ctx, CUDA_ERROR_INVALID_CONTEXT,
            "it is a primary context");
    destroy_context(ctx);
    if (context_stack.depth > 0 && context_stack.handles[context_stack.depth - 1] == ctx)
      --context_stack.depth;
  });
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  return call(__func__, [&] {
    usable_context(ctx);
    push_context(ctx);
  });
}

CUresult cuCtxPopCurrent(CUcontext* pctx) {
  return call(__func__, [&] {
    require(context_stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    --context_stack.depth;
    if (pctx) *pctx = context_stack.handles[context_stack.depth];
  });
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  return call(__func__, [&] {
    if (ctx) usable_context(ctx);
    if (context_stack.depth > 0) --context_stack.depth;
    if (ctx) push_context(ctx);
  });
}

CUresult cuCtxGetCurrent(CUcontext* pctx) {
  return call(__func__, [&] {
    given(pctx) = context_stack.depth > 0 ? context_stack.handles[context_stack.depth - 1] : nullptr;
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return call(__func__, [&] { given(device) = current_device().ordinal; });
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long* ctxId) {
  return call(__func__, [&] {
    given(ctxId) = usable_context(ctx ? ctx : current_context(), CUDA_ERROR_CONTEXT_IS_DESTROYED).id;
  });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return call(__func__, [&] { journal(text("limit ", static_cast<int>(limit), " ", value)); });
}

CUresult cuCtxSynchronize() {
  return call(__func__, [] { finish(current_context()); });
}
}

}  // namespace standin

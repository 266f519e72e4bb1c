#pragma once

#include "runtime/failure.h"

namespace tunefarm::runtime {

// Returns a property of a command queue. Throws Error if the queue is null or the driver rejects it.
template <class Result>
Result queue_info(cl_command_queue queue, cl_command_queue_info what) {
  Result result{};
  constexpr size_t kBytes = sizeof(Result);  // NOLINT(bugprone-sizeof-expression): handles too
  if (queue == nullptr || opencl::api().clGetCommandQueueInfo(queue, what, kBytes, &result, nullptr) != 0) {
    refuse("the queue is not a valid one");
  }
  return result;
}

// An application's command queue and its properties. It retains none of the OpenCL objects.
struct Queue {
  explicit Queue(cl_command_queue queue)
      : handle(queue),
        context(queue_info<cl_context>(queue, CL_QUEUE_CONTEXT)),
        device(queue_info<cl_device_id>(queue, CL_QUEUE_DEVICE)),
        is_in_order((queue_info<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) &
                     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0) {}

  cl_command_queue handle;
  cl_context context;
  cl_device_id device;
  bool is_in_order;
};

}  // namespace tunefarm::runtime

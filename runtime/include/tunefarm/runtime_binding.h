/* What a binding for another language needs. Each JSON text lasts until the thread asks for the next. */
#ifndef TUNEFARM_RUNTIME_BINDING_H
#define TUNEFARM_RUNTIME_BINDING_H

#include <tunefarm/runtime_base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the problem's "name", "backend", "sizes" and the "arguments" that an application may give. Each of
 * those has a "name", a "type" and a "use", which is "scalar", "read" or "written". A scalar has "required",
 * and a buffer its "count" of elements unless that depends on the variant. Without sizes, those are of the
 * problem's main size. */
tunefarm_status tunefarm_describe(tunefarm_kernel* kernel, const tunefarm_size* sizes, size_t size_count,
                                  const char** json);

/* Gives the answer of `tunefarm best BUNDLE --json`, and builds nothing. `problem` is as for tunefarm_open().
 * `question` is an object with any of "sizes", "device" (such as "cuda:1"), "model", and "vendor" with "type"
 * and "generation". Without a device, it asks about this machine's. */
tunefarm_status tunefarm_best(const char* path, const char* problem, const char* question, const char** json);

/* In memory, its arguments follow it, and then the cl_events that it waits for. */
typedef struct tunefarm_packed_launch { /* NOLINT(modernize-use-using) */
  tunefarm_kernel* kernel;
  void* queue;    /* a cl_command_queue or a CUstream */
  int64_t device; /* for CUDA, the device of a default stream, or -1 for the thread's current context */
  const tunefarm_size* sizes;
  size_t size_count;
  size_t argument_count;
  size_t wait_count;
} tunefarm_packed_launch;

/* Launches on either back end, for a caller who pays for each parameter of a foreign call. Returns a status,
 * negated, on failure. Otherwise it returns 0 for CUDA, and for OpenCL an event that the caller releases. */
int64_t tunefarm_launch_packed(const tunefarm_packed_launch* launch);

#ifdef __cplusplus
}
#endif
#endif

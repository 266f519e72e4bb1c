/* Launches a tuned kernel on an application's own OpenCL queue and buffers. */
#ifndef TUNEFARM_RUNTIME_H
#define TUNEFARM_RUNTIME_H

#include <CL/cl.h>
#include <tunefarm/runtime_base.h>

#ifdef __cplusplus
extern "C" {
#endif

tunefarm_argument tunefarm_buffer(const char* name, cl_mem buffer);

/* What runs on the queue's device at a size, which must name all of the problem's sizes. The first call for
 * a device and size builds the variant; every later one gives the same answer. Nothing is enqueued. */
tunefarm_status tunefarm_choose(tunefarm_kernel* kernel, cl_command_queue queue, const tunefarm_size* sizes,
                                size_t size_count, const tunefarm_choice** choice);

/* Chooses, and enqueues the variant's launches in order, after `waits`. It neither flushes nor waits.
 * `arguments` has every input and output buffer, and any scalar that should not have the problem's value.
 * `done` may be NULL; otherwise it gets an event for the caller to release, or NULL on failure. */
tunefarm_status tunefarm_launch(tunefarm_kernel* kernel, cl_command_queue queue, const tunefarm_size* sizes,
                                size_t size_count, const tunefarm_argument* arguments, size_t argument_count,
                                const cl_event* waits, size_t wait_count, cl_event* done);

#ifdef __cplusplus
}
#endif
#endif

/* Launches a tuned kernel on an application's own CUDA stream and memory. It needs no header of CUDA: a
 * cudaStream_t and a CUstream are both such a stream. A default one is that of the thread's current context.
 */
#ifndef TUNEFARM_RUNTIME_CUDA_H
#define TUNEFARM_RUNTIME_CUDA_H

#include <tunefarm/runtime_base.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st;

/* Device memory, aligned to 16 bytes if it is written. A CUdeviceptr goes through tunefarm_unsigned(). */
tunefarm_argument tunefarm_cuda_buffer(const char* name, const void* pointer);

/* What runs on the stream's device at a size, which must name all of the problem's sizes. The first call for
 * a device and size builds the variant; every later one gives the same answer. Nothing is enqueued. */
tunefarm_status tunefarm_cuda_choose(tunefarm_kernel* kernel, struct CUstream_st* stream,
                                     const tunefarm_size* sizes, size_t size_count,
                                     const tunefarm_choice** choice);

/* Chooses, and enqueues the variant's launches. It does not wait for them. `arguments` has every input and
 * output buffer, and any scalar that should not have the problem's value. Structs and tensor maps are made of
 * these. */
tunefarm_status tunefarm_cuda_launch(tunefarm_kernel* kernel, struct CUstream_st* stream,
                                     const tunefarm_size* sizes, size_t size_count,
                                     const tunefarm_argument* arguments, size_t argument_count);

/* The same two, for a thread that may have another context or none: a default stream is that of the primary
 * context of the device with this ordinal, which is the one that CUDA's runtime uses. */
tunefarm_status tunefarm_cuda_choose_on(tunefarm_kernel* kernel, int device, struct CUstream_st* stream,
                                        const tunefarm_size* sizes, size_t size_count,
                                        const tunefarm_choice** choice);
tunefarm_status tunefarm_cuda_launch_on(tunefarm_kernel* kernel, int device, struct CUstream_st* stream,
                                        const tunefarm_size* sizes, size_t size_count,
                                        const tunefarm_argument* arguments, size_t argument_count);

#ifdef __cplusplus
}
#endif
#endif

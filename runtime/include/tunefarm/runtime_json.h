/* What a binding for another language needs, as JSON. Each text lasts until the thread's next call of these.
 */
#ifndef TUNEFARM_RUNTIME_JSON_H
#define TUNEFARM_RUNTIME_JSON_H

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

#ifdef __cplusplus
}
#endif
#endif

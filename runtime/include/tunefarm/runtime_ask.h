/* Asks for a configuration, for a caller that builds and launches the kernel itself, as Triton does. */
#ifndef TUNEFARM_RUNTIME_ASK_H
#define TUNEFARM_RUNTIME_ASK_H

#include <tunefarm/runtime_base.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using) */

typedef struct tunefarm_question {
  const char* source_hash; /* Only what was measured with this source answers. */
  const char* model;       /* the GPU's name, as its driver gives it; NULL for this machine's CPU */
  const tunefarm_size* sizes;
  size_t size_count;
  /* It is offered each answer, the best first, and returns 0 to refuse it. The text is a JSON object with
   * "config", "match", "size_tuned", "finished", "pinned" and "verified", and lasts for the call. */
  int (*accepts)(const char* answer, void* context);
  void* context;
} tunefarm_question;

/* As tunefarm_open(), but succeeds with `*kernel` NULL where the bundle lacks the problem. */
tunefarm_status tunefarm_find(const char* path, const char* problem, tunefarm_kernel** kernel);

/* Succeeds once an answer is accepted, and otherwise fails with TUNEFARM_NO_VARIANT. Nothing is built or
 * kept. */
tunefarm_status tunefarm_ask(tunefarm_kernel* kernel, const tunefarm_question* question);

/* NOLINTEND(modernize-use-using) */
#ifdef __cplusplus
}
#endif
#endif

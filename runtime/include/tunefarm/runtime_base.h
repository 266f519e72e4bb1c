/* What runtime.h and runtime_cuda.h share. Any thread may call any function at any time, except that nothing
 * may use a kernel during or after its tunefarm_close(). */
#ifndef TUNEFARM_RUNTIME_BASE_H
#define TUNEFARM_RUNTIME_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using) */

/* Later releases may add failures. */
typedef enum tunefarm_status {
  TUNEFARM_OK = 0,
  TUNEFARM_BAD_BUNDLE = 1,   /* it is unreadable, damaged or too new, or lacks the problem or its source */
  TUNEFARM_BAD_ARGUMENT = 2, /* nothing was enqueued */
  TUNEFARM_NO_VARIANT = 3,   /* none fits and builds on this device at this size */
  TUNEFARM_DEVICE_ERROR = 4, /* the driver refused a call; earlier launches of the variant may be enqueued */
  TUNEFARM_OTHER_ERROR = 5   /* such as a lack of memory */
} tunefarm_status;

/* One problem of a bundle, with the programs and scratch buffers that it has made. */
typedef struct tunefarm_kernel tunefarm_kernel;

typedef struct tunefarm_size {
  const char* name;
  int64_t value;
} tunefarm_size;

typedef enum tunefarm_kind {
  TUNEFARM_BUFFER = 1,
  TUNEFARM_SIGNED = 2,
  TUNEFARM_UNSIGNED = 3,
  TUNEFARM_REAL = 4,
  TUNEFARM_CUDA_BUFFER = 5
} tunefarm_kind;

/* A function makes one. A number is converted to the type that the problem gives it. */
typedef struct tunefarm_argument {
  const char* name;
  tunefarm_kind kind;
  union {
    struct _cl_mem* buffer; /* NOLINT(bugprone-reserved-identifier) */
    int64_t as_signed;
    uint64_t as_unsigned;
    double as_real;
  } value;
} tunefarm_argument;

tunefarm_argument tunefarm_signed(const char* name, int64_t number);
tunefarm_argument tunefarm_unsigned(const char* name, uint64_t number);
tunefarm_argument tunefarm_real(const char* name, double number);

/* It is the library's, and lasts as long as the process. Later releases may add members at its end. */
typedef struct tunefarm_choice {
  const char* config;      /* "BLOCK=64 UNROLL=4" */
  const char* match;       /* "exact", "generation", "vendor", "type" or "compatibility" */
  const char* stale;       /* how this driver differs from the one that was measured, or "" */
  const char* explanation; /* each step of the choice, for people to read */
  double expected_loss;    /* 0.1 is 10% slower than tuning here would give; negative where unknown */
  int size_was_tuned;
  int is_verified; /* whether it matched a reference at this size, or at one as awkward */
  int is_pinned;
  const char* reference; /* "independent", "same_kernel", "files", "none" or "unknown" */
  const char* checked;   /* its inputs, sizes, sanitizer and any doubt, for people to read; a line each */
} tunefarm_choice;

/* `problem` may be NULL where the bundle has only one. On failure `*kernel` is NULL. */
tunefarm_status tunefarm_open(const char* path, const char* problem, tunefarm_kernel** kernel);
/* The bytes are not needed afterwards. */
tunefarm_status tunefarm_open_memory(const void* bundle, size_t bytes, const char* problem,
                                     tunefarm_kernel** kernel);
/* Lets go of every OpenCL context that it was used in. Enqueued launches go on. NULL is allowed. */
void tunefarm_close(tunefarm_kernel* kernel);

/* The cause of this thread's latest failure. It lasts until the thread's next one. */
const char* tunefarm_last_error(void);

/* NOLINTEND(modernize-use-using) */
#ifdef __cplusplus
}
#endif
#endif

// What the three parts of the host program share: trial.c, host.c, and the file with the driver's calls.
#pragma once

#include <stddef.h>

// The exit codes.
enum status {
  OK,
  CANNOT_RUN = 2,
  WRONG_RESULT = 10,
  COMPILE_ERROR,
  OVER_LIMITS,
  LAUNCH_ERROR,
  CRASH,
  TIMEOUT
};

// ---- trial.c ----

enum kind { SIGNED, UNSIGNED, REAL, BFLOAT, E4M3 };
enum access { SCALAR, READ, WRITE, READ_WRITE, SCRATCH, LOCAL, STRUCT, TENSOR_MAP };

struct type {
  const char* opencl_name;
  enum kind kind;
  size_t bytes;
};

struct member {
  const struct argument* argument;
  size_t offset;
};

// The fastest dimension comes first.
struct tensor_map {
  const struct argument* buffer;
  unsigned dimensions;
  size_t shape[5], box[5];
  size_t strides[4], swizzle, l2_promotion, offset;  // in bytes
};

struct argument {
  const char* name;
  const struct type* type;
  enum access access;
  size_t count;
  const char* value;  // a scalar's bytes
  const char* file;   // a guard zone, the buffer's initial contents, a guard zone
  int poisoned;       // those contents are values that no kernel computes
  int unchecked;
  const char* expected_file;  // without one, the reference says what an output must be
  double rtol, atol;          // a negative atol is derived from the expected values

  const struct member* members;  // of a struct; ends with a null argument
  const struct tensor_map* map;

  // Set while running.
  char* image;  // of `file`
  char* expected;
  struct memory* memory;
};

struct constant {
  const char* name;
  const struct argument* argument;
};

struct launch {
  const char* name;
  unsigned dimensions;
  size_t global[3], local[3];         // in threads; where local is 0, it is chosen while running
  size_t cluster[3];                  // in blocks, or 0
  struct argument* const* arguments;  // ends with null
  const struct constant* constants;   // CUDA's; ends with a null name

  void* kernel;  // set while running
};

struct program {
  const char* file;
  const char* const* options;       // ends with null
  struct argument* const* buffers;  // ends with null
  struct launch* launches;          // ends with a null name
};

struct trial {
  const char *model, *driver;
  double compile_limit_s, launch_limit_s, preparation_limit_s;
  size_t guard_bytes;
  int reference_is_in_kernel;
};

extern const struct trial trial;
extern const struct type types[];                // ends with one of 0 bytes
extern const struct program variant, reference;  // the latter may have no file
// NVRTC has none of the host's headers. These names and texts stand in for them, up to a null name.
extern const char* const headers[][2];

static inline size_t bytes_of(const struct argument* a) { return a->count * a->type->bytes; }
static inline size_t guarded_bytes(const struct argument* a) { return bytes_of(a) + 2 * trial.guard_bytes; }

// ---- host.c ----

// Ends the process. So does every other function here, where it fails.
void end_with(enum status status, const char* format, ...);
// SIGALRM ends the process unless the next step begins within the limit.
void step(double limit_s, const char* format, ...);
// Zeros.
void* allocate(size_t bytes);
// The contents and a NUL. `bytes` is the size that the file must have, or SIZE_MAX for any.
char* read_file(const char* path, size_t bytes);

// ---- The driver's calls ----

// Without `wanted`, the device that is most like the trial's.
void open_device(const char* wanted);
// These take a buffer with its guard zones. It is written from its image.
void create_buffer(struct argument* a);
void write_buffer(const struct argument* a);
void read_buffer(const struct argument* a, char* to);
// Prints the log of a failure, and then returns null if `may_fail`.
void* build(const struct program* program, const char* file, int may_fail);
// Its buffers must exist.
void create_kernel(struct launch* launch, void* built);
// With `one_by_one`, each launch is waited for, and has a time limit of its own.
void run_launches(const struct program* program, int one_by_one, long run);

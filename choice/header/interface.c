#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// As `tunefarm devices --json` shows it. Any text may be NULL; a model that was tuned needs no other.
// A limit of 0 is taken from that model, or else assumed; -1 means that the device has none of it.
typedef struct {
  const char* vendor;
  const char* type;
  const char* generation;
  const char* model;
  int64_t max_group_size, max_group_size_x, max_group_size_y, max_group_size_z;
  int64_t local_memory, max_buffer, compute_units, vector_width, has_float64, has_half;
} tunefarm_device;

typedef enum {
  TUNEFARM_SCALAR,
  TUNEFARM_READ,
  TUNEFARM_WRITE,
  TUNEFARM_READ_WRITE,
  TUNEFARM_SCRATCH,  // a buffer that only the kernels use
  TUNEFARM_LOCAL     // local memory
} tunefarm_access;

// What a scratch buffer must hold each time before the plan's launches.
typedef enum {
  TUNEFARM_ANYTHING,
  TUNEFARM_CONSTANT,  // `value` in every element
  TUNEFARM_CONTENTS   // what the problem file's `fill` or `file` says, which is up to the caller
} tunefarm_fill;

typedef struct {
  const char* name;
  const char* type;  // of a scalar or an element, such as "float32"
  tunefarm_access access;
  size_t count;  // of elements; it may be 0
  size_t bytes;
  tunefarm_fill fill;
  unsigned char value[8];  // a scalar or a constant fill, in its own type
} tunefarm_plan_argument;

typedef struct {
  const char* kernel;
  unsigned dimensions;
  size_t global[3];  // work-items
  size_t local[3];   // all 0 where the driver chooses
  size_t argument_count;
  const int* arguments;  // indices in the plan's
} tunefarm_plan_launch;

// A variant at one size. Build the source with the options, fill the scratch buffers that ask for it, then
// enqueue the launches in order.
typedef struct {
  const char* config;  // "BLOCK=64 UNROLL=4"
  const char* match;   // "exact", "generation", "vendor", "type" or "compatibility"
  char* source;        // with its macros
  char* options;
  size_t argument_count;
  tunefarm_plan_argument* arguments;
  size_t launch_count;
  tunefarm_plan_launch* launches;
  int is_verified;        // whether it matched a reference at this size, or at one as awkward
  const char* reference;  // "independent", "same_kernel", "files", "none" or "unknown"
} tunefarm_plan;

typedef struct tunefarm_problem tunefarm_problem;

// `sizes` has a value for each of the problem's sizes, in the order of their names. It passes over the first
// `skip` variants that fit, as after one has failed to build. Returns 1 and fills the plan, or 0 where no
// variant is left or memory is short. Any thread may call it.
static inline int tunefarm_make_plan(const tunefarm_problem* problem, const tunefarm_device* device,
                                     const int64_t* sizes, int skip, tunefarm_plan* plan);

static inline void tunefarm_release_plan(tunefarm_plan* plan) {
  free(plan->source);
  free(plan->options);
  free(plan->arguments);
  free(plan->launches);
  memset(plan, 0, sizeof *plan);
}

// Whatever begins with tfh_ or TFH_ is private.

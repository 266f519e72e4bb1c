// Runs one OpenCL kernel variant and checks what it does. All that is particular to the variant is in
// trial.h. Usage, in this folder: [RUNS=count] ./host [platform:device]
#define _DEFAULT_SOURCE
#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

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

enum kind { SIGNED, UNSIGNED, REAL, BFLOAT };
enum access { SCALAR, READ, WRITE, READ_WRITE, SCRATCH, LOCAL };

struct type {
  const char* opencl_name;
  enum kind kind;
  size_t bytes;
};

struct argument {
  const char* name;
  const struct type* type;
  enum access access;
  size_t count;
  const char* value;          // a scalar's bytes
  const char* file;           // a guard zone, the buffer's initial contents, a guard zone
  int poisoned;               // those contents are values that no kernel computes
  const char* expected_file;  // without one, the reference says what an output must be
  double rtol, atol;          // a negative atol is derived from the expected values

  // Set while running.
  char* image;  // of `file`
  char* expected;
  cl_mem whole, seen_by_kernels;
};

struct launch {
  const char* name;
  cl_uint dimensions;
  size_t global[3], local[3];         // where local is 0, the driver chooses
  struct argument* const* arguments;  // ends with null

  cl_kernel kernel;  // set while running
};

struct program {
  const char* file;
  const char* options;
  struct argument* const* buffers;  // ends with null
  struct launch* launches;          // ends with a null name
};

#include "trial.h"

// The driver runs in a child process. This is what its parent needs to explain a crash or a time-out.
static struct {
  char step[200];
  double limit_s;
  int in_reference;
  int ended;  // by end(), and not by an exit() in the driver
} * progress;

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

// ---- Ending ----

static int report(enum status status, const char* evidence) {
  static const char* const names[] = {"wrong_result", "compile_error", "over_limits",
                                      "launch_error", "crash",         "timeout"};
  if (status == OK || status == CANNOT_RUN) {
    printf("%s: %s\n", status == OK ? "ok" : "cannot run", evidence);
    return status;
  }
  printf("%s%s: %s\n  while %s\n", progress->in_reference ? "cannot run: the reference has a " : "",
         names[status - WRONG_RESULT], evidence, progress->step);
  return progress->in_reference ? CANNOT_RUN : status;
}

static void end(enum status status, const char* format, ...) {
  char evidence[1000];
  va_list values;
  va_start(values, format);
  vsnprintf(evidence, sizeof evidence, format, values);
  va_end(values);
  const int code = report(status, evidence);
  progress->ended = 1;
  _exit(code);
}

static void check(cl_int code, enum status status, const char* call) {
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE) status = OVER_LIMITS;
  if (code != CL_SUCCESS) end(status, "%s gave the OpenCL error %d", call, code);
}

// SIGALRM ends the process unless the next step begins within the limit.
static void step(double limit_s, const char* format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(progress->step, sizeof progress->step, format, values);
  va_end(values);
  progress->limit_s = progress->in_reference ? PREPARATION_LIMIT_S : limit_s;
  const double seconds = fmin(fmax(progress->limit_s, 1e-3), 1e8);
  const struct itimerval timer = {{0, 0}, {(time_t)seconds, (suseconds_t)(fmod(seconds, 1) * 1e6)}};
  setitimer(ITIMER_REAL, &timer, NULL);
}

static void* allocate(size_t bytes) {
  void* memory = calloc(bytes + 1, 1);
  if (!memory) end(CANNOT_RUN, "no memory for %zu bytes", bytes);
  return memory;
}

// The contents and a NUL. `bytes` is the size that the file must have, or SIZE_MAX for any.
static char* read_file(const char* path, size_t bytes) {
  FILE* file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END) != 0)
    end(CANNOT_RUN, "%s cannot be read; run this in its folder", path);
  const size_t size = (size_t)ftell(file);
  if (bytes != SIZE_MAX && size != bytes) end(CANNOT_RUN, "%s has %zu bytes, not %zu", path, size, bytes);
  char* contents = allocate(size);
  rewind(file);
  if (fread(contents, 1, size, file) != size) end(CANNOT_RUN, "%s cannot be read", path);
  fclose(file);
  return contents;
}

// ---- The device ----

// `wanted` is "platform:device" or null.
static void open_device(const char* wanted) {
  enum { MOST = 64, AMD_BOARD_NAME = 0x4038 };
  cl_platform_id platforms[MOST];
  cl_uint platform_count = 0;
  int best = -1;
  char taken[1200] = "";
  if (clGetPlatformIDs(MOST, platforms, &platform_count) != CL_SUCCESS) platform_count = 0;
  for (cl_uint p = 0; p < platform_count && p < MOST; ++p) {
    cl_device_id devices[MOST];
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &count) != CL_SUCCESS) continue;
    for (cl_uint d = 0; d < count && d < MOST; ++d) {
      char index[32], name[256] = "", board[256] = "", platform[256] = "", version[256] = "";
      snprintf(index, sizeof index, "%u:%u", p, d);
      clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof name - 1, name, NULL);
      clGetDeviceInfo(devices[d], AMD_BOARD_NAME, sizeof board - 1, board, NULL);
      clGetDeviceInfo(devices[d], CL_DRIVER_VERSION, sizeof version - 1, version, NULL);
      clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform - 1, platform, NULL);
      printf("found %s: %s, %s %s\n", index, name, platform, version);
      const int same_model = strstr(name, DEVICE_MODEL) || strstr(board, DEVICE_MODEL);
      const int score = 2 * same_model + (strstr(DEVICE_DRIVER, platform) != NULL);
      if (wanted ? strcmp(wanted, index) != 0 : score <= best) continue;
      best = score;
      device = devices[d];
      snprintf(taken, sizeof taken, "%s: %s", index, name);
    }
  }
  if (best < 0) end(CANNOT_RUN, "there is no OpenCL device %s", wanted ? wanted : "at all");
  printf("using %s\n", taken);
  if (best < 2) printf("this is not the trial's device, %s\n", DEVICE_MODEL);
  cl_int code;
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
  check(code, CANNOT_RUN, "clCreateContext");
  queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &code);
  check(code, CANNOT_RUN, "clCreateCommandQueue");
}

// ---- Buffers ----

static size_t bytes_of(const struct argument* a) { return a->count * a->type->bytes; }
static size_t guarded_bytes(const struct argument* a) { return bytes_of(a) + 2 * GUARD_BYTES; }
static int is_output(const struct argument* a) { return a->access == WRITE || a->access == READ_WRITE; }

// A CPU device works in our address space. There a buffer lies between unmapped gigabytes, so that a stray
// access crashes at once.
static void* fenced_memory(size_t bytes) {
  const size_t fence = (size_t)1 << 30;
  char* all = mmap(NULL, bytes + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED || mprotect(all + fence, bytes, PROT_READ | PROT_WRITE) != 0) {
    end(OVER_LIMITS, "no memory for %zu bytes", bytes);
  }
  return all + fence;
}

static void create_buffers(const struct program* program) {
  cl_device_type type = 0;
  clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  for (struct argument* const* each = program->buffers; *each; ++each) {
    struct argument* a = *each;
    if (a->whole) continue;  // the variant and the reference share inputs and outputs
    step(PREPARATION_LIMIT_S, "allocating %zu bytes for %s", guarded_bytes(a), a->name);
    a->image = read_file(a->file, guarded_bytes(a));
    if (a->expected_file) a->expected = read_file(a->expected_file, bytes_of(a));
    void* host = type & CL_DEVICE_TYPE_CPU ? fenced_memory(guarded_bytes(a)) : NULL;
    cl_int code;
    a->whole = clCreateBuffer(context, CL_MEM_READ_WRITE | (host ? CL_MEM_USE_HOST_PTR : 0), guarded_bytes(a),
                              host, &code);
    check(code, OVER_LIMITS, "clCreateBuffer");
    const cl_buffer_region region = {GUARD_BYTES, guarded_bytes(a) - GUARD_BYTES};
    a->seen_by_kernels =
        clCreateSubBuffer(a->whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
    check(code, LAUNCH_ERROR, "clCreateSubBuffer");
  }
}

static void reset_buffers(const struct program* program, int keep_scratch) {
  step(PREPARATION_LIMIT_S, "filling the buffers");
  for (struct argument* const* each = program->buffers; *each; ++each) {
    const struct argument* a = *each;
    if (keep_scratch && a->access == SCRATCH && a->poisoned) continue;
    check(clEnqueueWriteBuffer(queue, a->whole, CL_TRUE, 0, guarded_bytes(a), a->image, 0, NULL, NULL),
          LAUNCH_ERROR, "clEnqueueWriteBuffer");
  }
}

static void must_be_unchanged(const struct argument* a, const char* found, size_t at, size_t bytes,
                              const char* where) {
  if (memcmp(found + at, a->image + at, bytes) == 0) return;
  while (found[at] == a->image[at]) ++at;
  end(WRONG_RESULT, "%s[%lld] was written, %s", a->name,
      (long long)(at / a->type->bytes) - (long long)(GUARD_BYTES / a->type->bytes), where);
}

// Checks the guard zones and a read-only buffer. The caller frees the contents.
static char* read_back(const struct argument* a) {
  char* found = allocate(guarded_bytes(a));
  check(clEnqueueReadBuffer(queue, a->whole, CL_TRUE, 0, guarded_bytes(a), found, 0, NULL, NULL),
        LAUNCH_ERROR, "clEnqueueReadBuffer");
  must_be_unchanged(a, found, 0, GUARD_BYTES, "before the start of the buffer");
  must_be_unchanged(a, found, GUARD_BYTES + bytes_of(a), GUARD_BYTES, "past the end of the buffer");
  if (a->access == READ) must_be_unchanged(a, found, GUARD_BYTES, bytes_of(a), "but the buffer is read-only");
  return memmove(found, found + GUARD_BYTES, bytes_of(a));
}

// ---- Comparing ----

static long double element(const struct argument* a, const char* contents, size_t index) {
  const size_t bytes = a->type->bytes;
  union {
    uint64_t bits;
    float f32;
    double f64;
  } e = {0};
  memcpy(&e, contents + index * bytes, bytes);  // little-endian, as the files are
  const uint64_t sign = (uint64_t)1 << (8 * bytes - 1);
  if (a->type->kind == UNSIGNED) return e.bits;
  if (a->type->kind == SIGNED) return (long double)(e.bits & ~sign) - (long double)(e.bits & sign);
  if (a->type->kind == BFLOAT) e.bits <<= 16;
  if (a->type->kind == BFLOAT || bytes == 4) return e.f32;
  if (bytes == 8) return e.f64;
  const int exponent = (e.bits >> 10) & 31, fraction = e.bits & 1023;
  double half = exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) half = fraction ? NAN : INFINITY;
  return e.bits & sign ? -half : half;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

// rtol times the mean magnitude of what is expected, without zeros and values over 1000 times the first
// percentile.
static double default_atol(const struct argument* a) {
  if (a->type->kind < REAL) return 0;
  double* magnitudes = allocate(a->count * sizeof(double));
  size_t count = 0, kept = 0;
  for (size_t i = 0; i < a->count; ++i) {
    const double number = (double)element(a, a->expected, i);
    if (isfinite(number) && number != 0) magnitudes[count++] = fabs(number);
  }
  qsort(magnitudes, count, sizeof(double), ascending);
  double sum = 0;
  while (kept < count && magnitudes[kept] <= 1000 * magnitudes[count / 100]) sum += magnitudes[kept++];
  free(magnitudes);
  return kept ? a->rtol * sum / (double)kept : 0;
}

static int is_poison(const struct argument* a, const char* contents, size_t index) {
  const size_t at = index * a->type->bytes;
  return a->poisoned && memcmp(contents + at, a->image + GUARD_BYTES + at, a->type->bytes) == 0;
}

// An element passes where |actual - expected| <= atol + rtol |expected|. A NaN equals only a NaN, and poison
// only poison.
static void compare(struct argument* a, const char* actual) {
  if (memcmp(actual, a->expected, bytes_of(a)) == 0) return;
  if (a->atol < 0) a->atol = default_atol(a);
  size_t wrong = 0, first = 0;
  for (size_t i = 0; i < a->count; ++i) {
    const long double want = element(a, a->expected, i), got = element(a, actual, i);
    if (got == want || (isfinite(want) && fabsl(got - want) <= a->atol + a->rtol * fabsl(want))) continue;
    if (isnan(got) && isnan(want) && is_poison(a, actual, i) == is_poison(a, a->expected, i)) continue;
    if (wrong++ == 0) first = i;
  }
  if (wrong == 0) return;
  const int digits = a->type->kind < REAL ? 20 : a->type->bytes == 8 ? 17 : 9;
  char is[64] = "was never written", should[64] = "be left unwritten";
  if (!is_poison(a, actual, first)) snprintf(is, sizeof is, "is %.*Lg", digits, element(a, actual, first));
  if (!is_poison(a, a->expected, first))
    snprintf(should, sizeof should, "be %.*Lg", digits, element(a, a->expected, first));
  end(WRONG_RESULT, "%s[%zu] %s, but should %s (%zu of %zu elements are wrong; rtol %g, atol %g)", a->name,
      first, is, should, wrong, a->count, a->rtol, a->atol);
}

// Integers have no NaN, so their poison may by chance be the right answer. It is changed wherever it is.
static int make_poison_differ(void) {
  int changed = 0;
  for (struct argument* const* each = variant.buffers; *each; ++each) {
    struct argument* a = *each;
    for (size_t i = 0; a->expected && a->type->kind < REAL && i < a->count; ++i) {
      if (!is_poison(a, a->expected, i)) continue;
      a->image[GUARD_BYTES + i * a->type->bytes] ^= -1;
      changed = 1;
    }
  }
  return changed;
}

// ---- Kernels ----

// Prints the log of a failure, and then returns null if `may_fail`.
static cl_program build(const char* file, const char* options, int may_fail) {
  step(COMPILE_LIMIT_S, "compiling %s", file);
  const char* source = read_file(file, SIZE_MAX);
  cl_int code;
  cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, &code);
  check(code, LAUNCH_ERROR, "clCreateProgramWithSource");
  code = clBuildProgram(built, 1, &device, options, NULL, NULL);
  if (code == CL_SUCCESS) return built;
  size_t bytes = 0;
  clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
  char* log = allocate(bytes);
  clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
  printf("the build log of %s:\n%s\n", file, log);
  free(log);
  if (!may_fail) check(code, COMPILE_ERROR, "clBuildProgram");
  return NULL;
}

// Whether the kernel's parameter can take the argument, as far as the driver says. Memory may be read as
// integers of another width.
static int fits(cl_kernel kernel, cl_uint position, const struct argument* a) {
  cl_kernel_arg_address_qualifier space = 0;
  char name[256] = "";
  clGetKernelArgInfo(kernel, position, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL);
  clGetKernelArgInfo(kernel, position, CL_KERNEL_ARG_TYPE_NAME, sizeof name - 1, name, NULL);
  if (space == 0) return 1;
  if ((space == CL_KERNEL_ARG_ADDRESS_PRIVATE) != (a->access == SCALAR)) return 0;
  if ((space == CL_KERNEL_ARG_ADDRESS_LOCAL) != (a->access == LOCAL)) return 0;
  for (size_t n = strlen(name); n > 0 && strchr("*0123456789 ", name[n - 1]); --n) name[n - 1] = 0;
  const char* bare = strncmp(name, "unsigned ", 9) == 0 ? name + 9 : name;
  for (const struct type* taken = types; *bare && taken->bytes; ++taken) {
    if (strcmp(taken->opencl_name, bare) != 0) continue;
    const struct type* held = a->type;
    if (a->access == SCALAR)
      return taken->bytes == held->bytes && (taken->kind == REAL) == (held->kind == REAL);
    if (a->access >= SCRATCH || taken == held) return 1;
    return taken->kind < REAL && (held->kind < REAL || taken->bytes == 1 || held->bytes == 2);
  }
  return 1;
}

static void set_arguments(const struct launch* launch) {
  cl_uint given = 0, taken = 0;
  while (launch->arguments[given]) ++given;
  clGetKernelInfo(launch->kernel, CL_KERNEL_NUM_ARGS, sizeof taken, &taken, NULL);
  if (taken != given)
    end(LAUNCH_ERROR, "'%s' takes %u argument(s), but the list has %u", launch->name, taken, given);
  for (cl_uint i = 0; i < given; ++i) {
    const struct argument* a = launch->arguments[i];
    if (!fits(launch->kernel, i, a))
      end(LAUNCH_ERROR, "argument %u of '%s' does not take '%s'", i + 1, launch->name, a->name);
    const size_t bytes = a->count ? bytes_of(a) : a->type->bytes;
    check(a->whole ? clSetKernelArg(launch->kernel, i, sizeof(cl_mem), &a->seen_by_kernels)
                   : clSetKernelArg(launch->kernel, i, bytes, a->value),
          LAUNCH_ERROR, "clSetKernelArg");
  }
}

static void check_limits(const struct launch* launch) {
  cl_ulong needed = 0, present = 0;
  size_t group = 1, most = 0;
  clGetKernelWorkGroupInfo(launch->kernel, device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof needed, &needed, NULL);
  clGetKernelWorkGroupInfo(launch->kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
  clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof present, &present, NULL);
  if (needed > present) {
    end(OVER_LIMITS, "'%s' needs %llu bytes of local memory; the device has %llu", launch->name,
        (unsigned long long)needed, (unsigned long long)present);
  }
  for (cl_uint axis = 0; axis < launch->dimensions; ++axis) group *= launch->local[axis];
  if (group > most)
    end(OVER_LIMITS, "'%s' has work-groups of %zu; as compiled, it allows %zu", launch->name, group, most);
}

static void create_kernels(const struct program* program, cl_program built) {
  for (struct launch* launch = program->launches; launch->name; ++launch) {
    step(COMPILE_LIMIT_S, "preparing %s", launch->name);
    cl_int code;
    launch->kernel = clCreateKernel(built, launch->name, &code);
    if (code == CL_INVALID_KERNEL_NAME) {  // PoCL renames a kernel that is called like a built-in function
      char renamed[1000];
      snprintf(renamed, sizeof renamed, "_cl_%s", launch->name);
      launch->kernel = clCreateKernel(built, renamed, &code);
    }
    check(code, LAUNCH_ERROR, "clCreateKernel");
    set_arguments(launch);
    check_limits(launch);
  }
}

// ---- Running ----

static cl_int state_of(cl_event event) {
  cl_int state = CL_COMPLETE;
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
  return state;
}

// With `one_by_one`, each launch is waited for, and has a time limit of its own.
static void run_launches(const struct program* program, int one_by_one, long run) {
  size_t count = 0;
  while (program->launches[count].name) ++count;
  cl_event* events = allocate(count * sizeof(cl_event));
  for (size_t i = 0; i < count; ++i) {
    const struct launch* launch = &program->launches[i];
    // Some drivers compile at a kernel's first launch.
    step(COMPILE_LIMIT_S + LAUNCH_LIMIT_S, "starting %s in run %ld", launch->name, run);
    const cl_int code =
        clEnqueueNDRangeKernel(queue, launch->kernel, launch->dimensions, NULL, launch->global,
                               launch->local[0] ? launch->local : NULL, 0, NULL, &events[i]);
    const int too_large = code == CL_OUT_OF_RESOURCES || code == CL_INVALID_WORK_ITEM_SIZE;
    check(code, too_large ? OVER_LIMITS : LAUNCH_ERROR, "clEnqueueNDRangeKernel");
    if (!one_by_one) continue;
    check(clFlush(queue), LAUNCH_ERROR, "clFlush");
    while (state_of(events[i]) > CL_RUNNING) usleep(200);
    step(LAUNCH_LIMIT_S, "running %s in run %ld", launch->name, run);
    check(clFinish(queue), LAUNCH_ERROR, "clFinish");
  }
  step(LAUNCH_LIMIT_S * (double)(count ? count : 1), "waiting for the launches of run %ld", run);
  check(clFinish(queue), LAUNCH_ERROR, "clFinish");
  for (size_t i = 0; i < count; ++i) {
    check(state_of(events[i]), LAUNCH_ERROR, "a launch's event");
    cl_ulong from = 0, until = 0;
    clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof from, &from, NULL);
    clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof until, &until, NULL);
    if (one_by_one && (double)until - (double)from > 1e9 * LAUNCH_LIMIT_S) {
      end(TIMEOUT, "%s took over %g s", program->launches[i].name, LAUNCH_LIMIT_S);
    }
    clReleaseEvent(events[i]);
  }
  free(events);
}

static void run_reference(void) {
  reset_buffers(&reference, 0);
  run_launches(&reference, 0, 1);
  step(PREPARATION_LIMIT_S, "reading its results");
  for (struct argument* const* each = reference.buffers; *each; ++each) {
    struct argument* a = *each;
    char* contents = read_back(a);
    if (is_output(a) && !a->expected_file) {
      free(a->expected);
      a->expected = contents;
    } else {
      free(contents);
    }
  }
}

static void compute_expected(void) {
  progress->in_reference = 1;
  if (reference.file) {
    create_buffers(&reference);
    // A reference in the kernel's own file may compile only with the variant's macros.
    cl_program built = build(reference.file, reference.options, REFERENCE_IS_IN_KERNEL);
    create_kernels(&reference, built ? built : build(variant.file, reference.options, 0));
    run_reference();
  }
  if (make_poison_differ() && reference.file) run_reference();
  progress->in_reference = 0;
}

// A kernel may be wrong only at times. Where `runs` is 0, it runs 100 times, or fewer once it has run 4 times
// and for 10 s.
static void try_variant(const char* wanted_device, long runs) {
  step(PREPARATION_LIMIT_S, "opening the device");
  open_device(wanted_device);
  create_buffers(&variant);
  create_kernels(&variant, build(variant.file, variant.options, 0));
  compute_expected();
  const time_t start = time(NULL);
  long run = 0;
  while (runs ? run < runs : run < 4 || (run < 100 && time(NULL) - start < 10)) {
    ++run;
    reset_buffers(&variant, run == 2);  // once with scratch as the last run left it, as in an application
    run_launches(&variant, run <= 3, run);
    step(PREPARATION_LIMIT_S, "checking run %ld", run);
    for (struct argument* const* each = variant.buffers; *each; ++each) {
      char* contents = read_back(*each);
      if ((*each)->expected) compare(*each, contents);
      free(contents);
    }
  }
  end(OK, "no failure in %ld run(s)", run);
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IONBF, 0);
  const char* count = getenv("RUNS");
  const long runs = count ? atol(count) : 0;
  if (argc > 2 || (count && runs < 1))
    return report(CANNOT_RUN, "usage: [RUNS=count] ./host [platform:device]");
  progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = progress == MAP_FAILED ? -1 : fork();
  if (child == 0) try_variant(argv[1], runs);
  int ending = 0;
  if (child < 0 || waitpid(child, &ending, 0) < 0) return report(CANNOT_RUN, "no process could be started");
  if (progress->ended && WIFEXITED(ending)) return WEXITSTATUS(ending);

  char evidence[200];
  const int number = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
  if (number == SIGALRM) {
    snprintf(evidence, sizeof evidence, "it took over %g s", progress->limit_s);
  } else if (number != 0) {
    snprintf(evidence, sizeof evidence, "signal %d (%s)", number, strsignal(number));
  } else {
    snprintf(evidence, sizeof evidence, "the driver exited with the code %d", WEXITSTATUS(ending));
  }
  return report(number == SIGALRM ? TIMEOUT : CRASH, evidence);
}

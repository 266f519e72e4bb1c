// The calls of OpenCL.
#define _DEFAULT_SOURCE
#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host.h"

struct memory {
  cl_mem whole, seen_by_kernels;
};

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static int is_nvidia, is_amd;

static void check(cl_int code, enum status status, const char* call) {
  if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE) status = OVER_LIMITS;
  if (code != CL_SUCCESS) end_with(status, "%s gave the OpenCL error %d", call, code);
}

// NVIDIA's driver tells of a kernel's fault in one of three ways.
static void check_running(cl_int code, const char* call) {
  const int is_fault = code == CL_INVALID_COMMAND_QUEUE || code == CL_OUT_OF_RESOURCES || code == -9999;
  check(code, is_fault ? CRASH : LAUNCH_ERROR, call);
}

// ---- The device ----

static int has_extension(const char* name) {
  size_t bytes = 0;
  clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, NULL, &bytes);
  char* extensions = allocate(bytes);
  clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, bytes, extensions, NULL);
  const int has = strstr(extensions, name) != NULL;
  free(extensions);
  return has;
}

// Devices are called "platform:device".
void open_device(const char* wanted) {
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
      const int same_model = strstr(name, trial.model) || strstr(board, trial.model);
      const int score = 2 * same_model + (strstr(trial.driver, platform) != NULL);
      if (wanted ? strcmp(wanted, index) != 0 : score <= best) continue;
      best = score;
      device = devices[d];
      snprintf(taken, sizeof taken, "%s: %s", index, name);
    }
  }
  if (best < 0) end_with(CANNOT_RUN, "there is no OpenCL device %s", wanted ? wanted : "at all");
  printf("using %s\n", taken);
  if (best < 2) printf("this is not the trial's device, %s\n", trial.model);
  is_nvidia = has_extension("cl_nv_device_attribute_query");
  is_amd = has_extension("cl_amd_device_attribute_query");
  cl_int code;
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
  check(code, CANNOT_RUN, "clCreateContext");
  queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &code);
  check(code, CANNOT_RUN, "clCreateCommandQueue");
}

// ---- Buffers ----

// A CPU device works in our address space. There a buffer lies between unmapped gigabytes, so that a stray
// access crashes at once.
static void* fenced_memory(size_t bytes) {
  const size_t fence = (size_t)1 << 30;
  char* all = mmap(NULL, bytes + 2 * fence, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED || mprotect(all + fence, bytes, PROT_READ | PROT_WRITE) != 0) {
    end_with(OVER_LIMITS, "no memory for %zu bytes", bytes);
  }
  return all + fence;
}

void create_buffer(struct argument* a) {
  cl_device_type type = 0;
  clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  void* host = type & CL_DEVICE_TYPE_CPU ? fenced_memory(guarded_bytes(a)) : NULL;
  struct memory* memory = a->memory = allocate(sizeof *memory);
  cl_int code;
  memory->whole = clCreateBuffer(context, CL_MEM_READ_WRITE | (host ? CL_MEM_USE_HOST_PTR : 0),
                                 guarded_bytes(a), host, &code);
  check(code, OVER_LIMITS, "clCreateBuffer");
  const cl_buffer_region region = {trial.guard_bytes, guarded_bytes(a) - trial.guard_bytes};
  memory->seen_by_kernels =
      clCreateSubBuffer(memory->whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
  check(code, LAUNCH_ERROR, "clCreateSubBuffer");
}

void write_buffer(const struct argument* a) {
  check(clEnqueueWriteBuffer(queue, a->memory->whole, CL_TRUE, 0, guarded_bytes(a), a->image, 0, NULL, NULL),
        LAUNCH_ERROR, "clEnqueueWriteBuffer");
}

void read_buffer(const struct argument* a, char* to) {
  check(clEnqueueReadBuffer(queue, a->memory->whole, CL_TRUE, 0, guarded_bytes(a), to, 0, NULL, NULL),
        LAUNCH_ERROR, "clEnqueueReadBuffer");
}

// ---- Kernels ----

void* build(const struct program* program, const char* file, int may_fail) {
  step(trial.compile_limit_s, "compiling %s", file);
  const char* source = read_file(file, SIZE_MAX);
  cl_int code;
  cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, &code);
  check(code, LAUNCH_ERROR, "clCreateProgramWithSource");
  code = clBuildProgram(built, 1, &device, program->options[0], NULL, NULL);
  if (code == CL_SUCCESS) return built;
  size_t bytes = 0;
  clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
  char* log = allocate(bytes);
  clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
  printf("the build log of %s:\n%s\n", file, log);
  const int lacks_local_memory = strstr(log, "uses too much shared data") ||
                                 strstr(log, "local memory limit exceeded") ||
                                 (strstr(log, "local memory (") && strstr(log, ") exceeds limit"));
  free(log);
  if (!may_fail) check(code, lacks_local_memory ? OVER_LIMITS : COMPILE_ERROR, "clBuildProgram");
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
    end_with(LAUNCH_ERROR, "'%s' takes %u argument(s), but the list has %u", launch->name, taken, given);
  for (cl_uint i = 0; i < given; ++i) {
    const struct argument* a = launch->arguments[i];
    if (!fits(launch->kernel, i, a))
      end_with(LAUNCH_ERROR, "argument %u of '%s' does not take '%s'", i + 1, launch->name, a->name);
    const size_t bytes = a->count ? bytes_of(a) : a->type->bytes;
    check(a->memory ? clSetKernelArg(launch->kernel, i, sizeof(cl_mem), &a->memory->seen_by_kernels)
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
    end_with(OVER_LIMITS, "'%s' needs %llu bytes of local memory; the device has %llu", launch->name,
             (unsigned long long)needed, (unsigned long long)present);
  }
  for (cl_uint axis = 0; axis < launch->dimensions; ++axis) group *= launch->local[axis];
  // NVIDIA's driver states 256 for every kernel, and launches as many work-items as have registers.
  if (group > most && !is_nvidia)
    end_with(OVER_LIMITS, "'%s' has work-groups of %zu; as compiled, it allows %zu", launch->name, group,
             most);
}

void create_kernel(struct launch* launch, void* built) {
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

// ---- Running ----

static cl_int state_of(cl_event event) {
  cl_int state = CL_COMPLETE;
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
  return state;
}

void run_launches(const struct program* program, int one_by_one, long run) {
  size_t count = 0;
  while (program->launches[count].name) ++count;
  cl_event* events = allocate(count * sizeof(cl_event));
  for (size_t i = 0; i < count; ++i) {
    const struct launch* launch = &program->launches[i];
    // Some drivers compile at a kernel's first launch.
    step(trial.compile_limit_s + trial.launch_limit_s, "starting %s in run %ld", launch->name, run);
    const cl_int code =
        clEnqueueNDRangeKernel(queue, launch->kernel, launch->dimensions, NULL, launch->global,
                               launch->local[0] ? launch->local : NULL, 0, NULL, &events[i]);
    if (code != CL_SUCCESS) check_running(clFinish(queue), "clFinish");
    const int too_large = code == CL_OUT_OF_RESOURCES || code == CL_INVALID_WORK_ITEM_SIZE;
    check(code, too_large ? OVER_LIMITS : LAUNCH_ERROR, "clEnqueueNDRangeKernel");
    if (!one_by_one) continue;
    check_running(clFlush(queue), "clFlush");
    // NVIDIA's and AMD's drivers may show a launch as running only once it has ended.
    while (!is_nvidia && !is_amd && state_of(events[i]) > CL_RUNNING) usleep(200);
    step(trial.launch_limit_s, "running %s in run %ld", launch->name, run);
    check_running(clFinish(queue), "clFinish");
  }
  step(trial.launch_limit_s * (double)(count ? count : 1), "waiting for the launches of run %ld", run);
  check_running(clFinish(queue), "clFinish");
  for (size_t i = 0; i < count; ++i) {
    check_running(state_of(events[i]), "a launch's event");
    cl_ulong from = 0, until = 0;
    clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, sizeof from, &from, NULL);
    clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, sizeof until, &until, NULL);
    if (one_by_one && (double)until - (double)from > 1e9 * trial.launch_limit_s) {
      end_with(TIMEOUT, "%s took over %g s", program->launches[i].name, trial.launch_limit_s);
    }
    clReleaseEvent(events[i]);
  }
  free(events);
}

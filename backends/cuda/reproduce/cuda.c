// The calls of CUDA's driver and of NVRTC.
#define _DEFAULT_SOURCE

#include <ctype.h>
#include <cuda.h>
#include <nvrtc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

struct memory {
  CUdeviceptr whole, seen_by_kernels;
};

struct module {
  nvrtcProgram compiled;
  char* ptx;
  CUmodule loaded;
};

// A launch's `kernel`.
struct call {
  CUfunction function;
  CUlaunchConfig shape;
  CUlaunchAttribute cluster;
  void** parameters;
  CUdeviceptr* constants;
};

static CUdevice device;
static int nvrtc_major, nvrtc_minor;
static char architecture[32];

static void check(CUresult code, enum status status, const char* call) {
  enum { TENSOR_MEMORY_LEAK = 721 };  // older headers lack it
  if (code == CUDA_SUCCESS) return;
  if (code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_LAUNCH_TIMEOUT || code == CUDA_ERROR_ASSERT ||
      (code >= CUDA_ERROR_HARDWARE_STACK_ERROR && code <= CUDA_ERROR_LAUNCH_FAILED) ||
      (int)code == TENSOR_MEMORY_LEAK) {
    status = CRASH;
  }
  const int too_large = code == CUDA_ERROR_OUT_OF_MEMORY || code == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES ||
                        code == CUDA_ERROR_INVALID_CLUSTER_SIZE;
  const char* name = NULL;
  cuGetErrorName(code, &name);
  end_with(too_large && status == LAUNCH_ERROR ? OVER_LIMITS : status, "%s gave the error %d, %s", call,
           (int)code, name ? name : "which has no name");
}

#define CHECK(status, function, ...) check(function(__VA_ARGS__), status, #function)

static void check_nvrtc(nvrtcResult code) {
  if (code != NVRTC_SUCCESS) end_with(COMPILE_ERROR, "NVRTC gave %s", nvrtcGetErrorString(code));
}

// ---- The device ----

static size_t device_fact(CUdevice_attribute which) {
  int value = 0;
  CHECK(CANNOT_RUN, cuDeviceGetAttribute, &value, which, device);
  return (size_t)value;
}

static int is_tegra(int capability) {
  return capability == 53 || capability == 62 || capability == 72 || capability == 87 || capability == 88 ||
         capability == 101 || capability == 110;
}

// The newest that both NVRTC and the device know. From sm_90 on, only the one with an "a" has all of the
// device's instructions.
static void choose_architecture(void) {
  const int capability = (int)(10 * device_fact(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                               device_fact(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  int count = 0, best = 0, driver = 0;
  nvrtcGetNumSupportedArchs(&count);
  int* known = allocate((size_t)count * sizeof(int));
  nvrtcGetSupportedArchs(known);
  for (int i = 0; i < count; ++i) {
    // A Tegra's cubin runs only there, and it runs no other.
    if (known[i] != capability && (is_tegra(known[i]) || is_tegra(capability))) continue;
    if (known[i] / 10 == capability / 10 && known[i] <= capability && known[i] > best) best = known[i];
  }
  free(known);
  nvrtcVersion(&nvrtc_major, &nvrtc_minor);
  cuDriverGetVersion(&driver);
  if (best == 0 || nvrtc_major > driver / 1000) {
    end_with(CANNOT_RUN, "NVRTC %d.%d does not suit sm_%d with a driver for CUDA %d", nvrtc_major,
             nvrtc_minor, capability, driver / 1000);
  }
  snprintf(architecture, sizeof architecture, "sm_%d%s", best, best == capability && best >= 90 ? "a" : "");
  char compiler[100];
  snprintf(compiler, sizeof compiler, "NVRTC %d.%d for %s", nvrtc_major, nvrtc_minor, architecture);
  printf("using %s, with a driver for CUDA %d.%d\n", compiler, driver / 1000, driver % 1000 / 10);
  if (!strstr(trial.driver, compiler)) printf("the trial had %s\n", trial.driver);
}

// Devices are called by their numbers.
void open_device(const char* wanted) {
  int count = 0, best = -1;
  char taken[300] = "";
  CHECK(CANNOT_RUN, cuInit, 0);
  CHECK(CANNOT_RUN, cuDeviceGetCount, &count);
  for (int number = 0; number < count; ++number) {
    char index[16], name[256] = "";
    CUdevice each;
    snprintf(index, sizeof index, "%d", number);
    CHECK(CANNOT_RUN, cuDeviceGet, &each, number);
    cuDeviceGetName(name, sizeof name - 1, each);
    printf("found %s: %s\n", index, name);
    const int same_model = strstr(name, trial.model) != NULL;
    if (wanted ? strcmp(wanted, index) != 0 : same_model <= best) continue;
    best = same_model;
    device = each;
    snprintf(taken, sizeof taken, "%s: %s", index, name);
  }
  if (best < 0) end_with(CANNOT_RUN, "there is no CUDA device %s", wanted ? wanted : "at all");
  printf("using %s\n", taken);
  if (best == 0) printf("this is not the trial's device, %s\n", trial.model);
  choose_architecture();
  CUcontext context;
  CHECK(CANNOT_RUN, cuDevicePrimaryCtxRetain, &context, device);
  CHECK(CANNOT_RUN, cuCtxSetCurrent, context);
}

// ---- Buffers ----

static size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Between unmapped gigabytes, and close to the upper one, so that a stray access crashes at once.
static CUdeviceptr fenced_memory(size_t bytes) {
  const size_t fence = (size_t)1 << 30;
  const CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
  const CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t page = 0;
  CHECK(LAUNCH_ERROR, cuMemGetAllocationGranularity, &page, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  const size_t mapped = rounded_up(bytes, page);
  CUdeviceptr all;
  CUmemGenericAllocationHandle handle;
  CHECK(LAUNCH_ERROR, cuMemAddressReserve, &all, mapped + 2 * fence, page, 0, 0);
  CHECK(LAUNCH_ERROR, cuMemCreate, &handle, mapped, &kind, 0);
  CHECK(LAUNCH_ERROR, cuMemMap, all + fence, mapped, 0, handle, 0);
  CHECK(LAUNCH_ERROR, cuMemSetAccess, all + fence, mapped, &access, 1);
  return all + fence + mapped - rounded_up(bytes, 4096);
}

void create_buffer(struct argument* a) {
  struct memory* memory = a->memory = allocate(sizeof *memory);
  if (device_fact(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) {
    memory->whole = fenced_memory(guarded_bytes(a));
  } else {
    CHECK(LAUNCH_ERROR, cuMemAlloc, &memory->whole, guarded_bytes(a));
  }
  memory->seen_by_kernels = memory->whole + trial.guard_bytes;
}

void write_buffer(const struct argument* a) {
  CHECK(LAUNCH_ERROR, cuMemcpyHtoD, a->memory->whole, a->image, guarded_bytes(a));
}

void read_buffer(const struct argument* a, char* to) {
  CHECK(LAUNCH_ERROR, cuMemcpyDtoH, to, a->memory->whole, guarded_bytes(a));
}

// ---- Compiling ----

static char* joined(const char* first, const char* second) {
  return strcat(strcpy(allocate(strlen(first) + strlen(second)), first), second);
}

static char* output_of(nvrtcProgram compiled, nvrtcResult (*measure)(nvrtcProgram, size_t*),
                       nvrtcResult (*get)(nvrtcProgram, char*)) {
  size_t bytes = 0;
  check_nvrtc(measure(compiled, &bytes));
  char* contents = allocate(bytes);
  if (bytes) check_nvrtc(get(compiled, contents));
  return contents;
}

// Before CUDA 12.6, libcu++ includes files of its own by names such as "climits", and would get the
// stand-ins. So there, one that has no suffix goes by its name in capitals, also in the source.
static const char* name_of_stand_in(const char* name, char* source) {
  if (100 * nvrtc_major + nvrtc_minor >= 1206 || strchr(name, '.')) return name;
  char* capitals = joined("", name);
  for (char* c = capitals; *c; ++c) *c = (char)toupper(*c);
  const size_t length = strlen(name);
  for (char* at = source; (at = strstr(at, "#include "));) {
    at += strlen("#include ");
    if (*at && strncmp(at + 1, name, length) == 0 && strchr(">\"", at[1 + length]))
      memcpy(at + 1, capitals, length);
  }
  return capitals;
}

static nvrtcProgram create_program(const struct program* program, const char* file) {
  char* source = read_file(file, SIZE_MAX);
  const char *names[100], *texts[100];
  int count = 0;
  for (; count < 100 && headers[count][0]; ++count) {
    names[count] = name_of_stand_in(headers[count][0], source);
    texts[count] = headers[count][1];
  }
  nvrtcProgram created;
  check_nvrtc(nvrtcCreateProgram(&created, source, file, count, texts, names));
  for (const struct launch* launch = program->launches; launch->name; ++launch) {
    check_nvrtc(nvrtcAddNameExpression(created, joined("&", launch->name)));
    for (const struct constant* constant = launch->constants; constant->name; ++constant)
      check_nvrtc(nvrtcAddNameExpression(created, joined("&", constant->name)));
  }
  return created;
}

static nvrtcResult compile(nvrtcProgram created, const char* const* own_options) {
  int count = 0;
  for (; own_options[count]; ++count) {
    const char* name = own_options[count] + strspn(own_options[count], "-");
    if (strncmp(name, "arch", 4) == 0 || strncmp(name, "gpu-architecture", 16) == 0)
      end_with(COMPILE_ERROR, "leave the option -arch out: it is always the device's own");
  }
  const char** options = allocate((size_t)(count + 4) * sizeof *options);
  memcpy(options, own_options, (size_t)count * sizeof *options);
  options[count++] = joined("--gpu-architecture=", architecture);
  options[count++] = "-I" TOOLKIT_HEADERS;
  options[count++] = "-I" TOOLKIT_HEADERS "/cccl";
  if (100 * nvrtc_major + nvrtc_minor >= 1209) options[count++] = "--no-cache";
  return nvrtcCompileProgram(created, count, options);
}

void* build(const struct program* program, const char* file, int may_fail) {
  step(trial.compile_limit_s, "compiling %s", file);
  struct module* module = allocate(sizeof *module);
  module->compiled = create_program(program, file);
  const nvrtcResult code = compile(module->compiled, program->options);
  if (code != NVRTC_SUCCESS) {
    const char* log = output_of(module->compiled, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    printf("the build log of %s:\n%s\n", file, log);
    if (may_fail) return NULL;
    // NVRTC puts the names that it is asked for in a file of their own.
    const char* names = strstr(log, "__nv_name_map");
    if (names && names < strstr(log, "error")) end_with(LAUNCH_ERROR, "a kernel or a constant is not found");
    if (strstr(log, "uses too much")) end_with(OVER_LIMITS, "the assembler refuses the kernel");
    check_nvrtc(code);
  }
  const char* cubin = output_of(module->compiled, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  if (!*cubin) end_with(COMPILE_ERROR, "with these options NVRTC makes no cubin");
  module->ptx = output_of(module->compiled, nvrtcGetPTXSize, nvrtcGetPTX);
  CHECK(LAUNCH_ERROR, cuModuleLoadData, &module->loaded, cubin);
  return module;
}

static const char* symbol_of(const struct module* module, const char* name) {
  const char* symbol = "";
  check_nvrtc(nvrtcGetLoweredName(module->compiled, joined("&", name), &symbol));
  return symbol;
}

// ---- Arguments ----

static CUtensorMapDataType tensor_element(const struct type* type) {
  const int wide = type->bytes == 8;
  if (type->bytes == 1) return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  if (type->kind == BFLOAT) return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  if (type->bytes == 2)
    return type->kind == REAL ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
  if (type->kind == REAL) return wide ? CU_TENSOR_MAP_DATA_TYPE_FLOAT64 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  if (type->kind == SIGNED) return wide ? CU_TENSOR_MAP_DATA_TYPE_INT64 : CU_TENSOR_MAP_DATA_TYPE_INT32;
  return wide ? CU_TENSOR_MAP_DATA_TYPE_UINT64 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
}

// The driver's codes count 0 bytes, `least`, and its doublings.
static int code_of(size_t bytes, size_t least) { return bytes < least ? 0 : 1 + code_of(bytes / 2, least); }

static void encode_map(const struct tensor_map* map, CUtensorMap* to) {
  const cuuint32_t steps[5] = {1, 1, 1, 1, 1};
  cuuint32_t box[5];
  for (int axis = 0; axis < 5; ++axis) box[axis] = map->box[axis] > UINT32_MAX ? UINT32_MAX : map->box[axis];
  CHECK(OVER_LIMITS, cuTensorMapEncodeTiled, to, tensor_element(map->buffer->type), map->dimensions,
        (char*)(uintptr_t)map->buffer->memory->seen_by_kernels + map->offset, map->shape, map->strides, box, steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, code_of(map->swizzle, 32), code_of(map->l2_promotion, 64),
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static size_t passed_bytes(const struct argument* a) { return a->memory ? sizeof(CUdeviceptr) : bytes_of(a); }

// As a kernel's parameter. The caller frees it.
static void* value_of(const struct argument* a) {
  void* value = NULL;
  if (posix_memalign(&value, 128, passed_bytes(a)) != 0) end_with(CANNOT_RUN, "no memory for %s", a->name);
  memset(value, 0, passed_bytes(a));
  if (a->memory) memcpy(value, &a->memory->seen_by_kernels, passed_bytes(a));
  if (a->value) memcpy(value, a->value, passed_bytes(a));
  if (a->map) encode_map(a->map, value);
  for (const struct member* member = a->members; member && member->argument; ++member) {
    void* inner = value_of(member->argument);
    memcpy((char*)value + member->offset, inner, passed_bytes(member->argument));
    free(inner);
  }
  return value;
}

// Reads the next of a PTX list such as ".param .u64 .ptr .align 1 a, .param .align 8 .b8 b[32])". 0 at its
// end.
static size_t next_parameter_bytes(const char** list) {
  size_t bits = 0, count = 1;
  for (; **list && **list != ')' && **list != ','; ++*list) {
    if (**list == '.' && bits == 0) bits = strtoul(*list + 2, NULL, 10);
    if (**list == '[') count = strtoul(*list + 1, NULL, 10);
  }
  if (**list == ',') ++*list;
  return count * bits / 8;
}

// The driver reads as many parameters and bytes as the kernel has, whatever it is given.
static void set_parameters(const struct launch* launch, const char* list) {
  struct call* call = launch->kernel;
  size_t count = 0;
  while (launch->arguments[count]) ++count;
  call->parameters = allocate(count * sizeof(void*));
  size_t passed = 0;
  for (size_t i = 0; i < count; ++i) {
    const struct argument* a = launch->arguments[i];
    if (a->access == LOCAL) continue;
    if (next_parameter_bytes(&list) != passed_bytes(a))
      end_with(LAUNCH_ERROR, "'%s' does not take '%s' as argument %zu", launch->name, a->name, passed + 1);
    call->parameters[passed++] = value_of(a);
  }
  if (next_parameter_bytes(&list))
    end_with(LAUNCH_ERROR, "'%s' takes over %zu argument(s)", launch->name, passed);
}

static void find_constants(const struct launch* launch, const struct module* module) {
  struct call* call = launch->kernel;
  size_t count = 0;
  while (launch->constants[count].name) ++count;
  call->constants = allocate(count * sizeof(CUdeviceptr));
  for (size_t i = 0; i < count; ++i) {
    const char* name = launch->constants[i].name;
    const struct argument* a = launch->constants[i].argument;
    size_t room = 0;
    CHECK(LAUNCH_ERROR, cuModuleGetGlobal, &call->constants[i], &room, module->loaded,
          symbol_of(module, name));
    if (a->memory ? bytes_of(a) > room : bytes_of(a) != room)
      end_with(LAUNCH_ERROR, "the constant '%s' has %zu bytes, but '%s' has %zu", name, room, a->name,
               bytes_of(a));
  }
}

// A buffer gives its contents, not its address.
static void set_constants(const struct launch* launch) {
  const struct call* call = launch->kernel;
  for (size_t i = 0; launch->constants[i].name; ++i) {
    const struct argument* a = launch->constants[i].argument;
    if (bytes_of(a) == 0) continue;
    void* value = value_of(a);
    CHECK(LAUNCH_ERROR, cuMemcpyHtoD, call->constants[i], a->memory ? a->image + trial.guard_bytes : value,
          bytes_of(a));
    free(value);
  }
}

// ---- Kernels ----

static size_t kernel_fact(const struct call* call, CUfunction_attribute which) {
  int value = 0;
  CHECK(LAUNCH_ERROR, cuFuncGetAttribute, &value, which, call->function);
  return (size_t)value;
}

static unsigned at_most(size_t limit, size_t amount, const char* what) {
  if (amount > limit) end_with(OVER_LIMITS, "the launch has %zu %s; the limit is %zu", amount, what, limit);
  return (unsigned)amount;
}

// Where the trial names no block, it is one of up to 256 threads that divides the launch.
static void set_grid(const struct launch* launch) {
  struct call* call = launch->kernel;
  unsigned* grid[] = {&call->shape.gridDimX, &call->shape.gridDimY, &call->shape.gridDimZ};
  unsigned* block[] = {&call->shape.blockDimX, &call->shape.blockDimY, &call->shape.blockDimZ};
  const size_t most = kernel_fact(call, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  size_t room = most < 256 ? most : 256, threads = 1;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const size_t global = axis < launch->dimensions ? launch->global[axis] : 1;
    size_t side = launch->local[axis];
    if (side == 0) {
      for (side = axis < 2 ? room : 1; global % side != 0;) --side;
      room /= side;
    }
    *block[axis] =
        at_most(device_fact(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis), side, "threads along an axis");
    *grid[axis] = at_most(device_fact(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis), global / side,
                          "blocks along an axis");
    threads *= side;
  }
  at_most(most, threads, "threads in a block");
}

static void set_shared_memory(const struct launch* launch) {
  struct call* call = launch->kernel;
  const size_t present = device_fact(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  const size_t fixed = kernel_fact(call, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  size_t dynamic = 0;
  for (struct argument* const* each = launch->arguments; *each; ++each) {
    if ((*each)->access == LOCAL) dynamic += bytes_of(*each);
  }
  at_most(present, fixed + dynamic, "bytes of shared memory");
  call->shape.sharedMemBytes = (unsigned)dynamic;
  CHECK(LAUNCH_ERROR, cuFuncSetAttribute, call->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        (int)(present - fixed));
}

static void set_cluster(const struct launch* launch) {
  struct call* call = launch->kernel;
  CUlaunchAttributeValue* value = &call->cluster.value;
  unsigned* sides[] = {&value->clusterDim.x, &value->clusterDim.y, &value->clusterDim.z};
  unsigned blocks = 1;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const size_t own = kernel_fact(call, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis),
                 given = launch->cluster[axis];
    if (own && given && own != given) end_with(OVER_LIMITS, "the cluster contradicts __cluster_dims__");
    *sides[axis] = own ? own : given ? given : 1;
    blocks = at_most(16, blocks * (given ? given : *sides[axis]), "blocks in a cluster");
  }
  if (blocks == 1) return;
  call->cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  call->shape.attrs = &call->cluster;
  call->shape.numAttrs = 1;
  if (blocks > 8)
    CHECK(OVER_LIMITS, cuFuncSetAttribute, call->function,
          CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  int fitting = 0;
  CHECK(OVER_LIMITS, cuOccupancyMaxActiveClusters, &fitting, call->function, &call->shape);
  if (fitting == 0) end_with(OVER_LIMITS, "no cluster of %u blocks fits the device", blocks);
}

void create_kernel(struct launch* launch, void* built) {
  const struct module* module = built;
  struct call* call = launch->kernel = allocate(sizeof *call);
  const char* symbol = symbol_of(module, launch->name);
  const char* entry = strstr(module->ptx, joined(joined(".entry ", symbol), "("));
  if (!entry) end_with(LAUNCH_ERROR, "'%s' is not a __global__ function", launch->name);
  CHECK(LAUNCH_ERROR, cuModuleGetFunction, &call->function, module->loaded, symbol);
  set_parameters(launch, strchr(entry, '('));
  find_constants(launch, module);
  set_grid(launch);
  set_shared_memory(launch);
  set_cluster(launch);
}

// ---- Running ----

void run_launches(const struct program* program, int one_by_one, long run) {
  size_t count = 0;
  for (; program->launches[count].name; ++count) set_constants(&program->launches[count]);
  for (const struct launch* launch = program->launches; launch->name; ++launch) {
    const struct call* call = launch->kernel;
    // A kernel may be loaded only at its first launch.
    step(trial.compile_limit_s + trial.launch_limit_s, "starting %s in run %ld", launch->name, run);
    CHECK(LAUNCH_ERROR, cuLaunchKernelEx, &call->shape, call->function, call->parameters, NULL);
    if (!one_by_one) continue;
    step(trial.launch_limit_s, "running %s in run %ld", launch->name, run);
    CHECK(LAUNCH_ERROR, cuStreamSynchronize, NULL);
  }
  step(trial.launch_limit_s * (double)(count ? count : 1), "waiting for the launches of run %ld", run);
  CHECK(LAUNCH_ERROR, cuStreamSynchronize, NULL);
}

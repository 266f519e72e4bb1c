// A HIP runtime that only lists GPUs. It is built with HIP's own header, so it holds our layout against that.
#include <hip/hip_runtime_api.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name, *uuid, *target;
  int shared_kib, compute_units, pci_bus;
} kGpus[] = {
    {"AMD Instinct MI355X", "0123456789abcdef", "gfx950:sramecc+:xnack-", 160, 256, 0x05},
    {"AMD Instinct MI300X", "fedcba9876543210", "gfx942:sramecc+:xnack-", 64, 304, 0xc5},
    {"AMD Radeon Graphics", "XX", "gfx1151", 64, 20, 0xe5},
};
enum { kGpuCount = sizeof kGpus / sizeof kGpus[0] };

// Fills in the numbers of the GPUs that the environment selects, and returns how many they are.
static int select_gpus(int numbers[kGpuCount]) {
  const char* list = getenv("HIP_VISIBLE_DEVICES");
  if (list == NULL || *list == '\0') list = getenv("CUDA_VISIBLE_DEVICES");
  if (list == NULL || *list == '\0') list = "0,1,2";
  int count = 0;
  for (; count < kGpuCount && *list >= '0' && *list < '0' + kGpuCount; list += list[1] == ',' ? 2 : 1)
    numbers[count++] = *list - '0';
  return count;
}

const char* hipGetErrorName(hipError_t error) {
  return error == hipErrorNoDevice ? "hipErrorNoDevice" : "hipErrorUnknown";
}

hipError_t hipRuntimeGetVersion(int* version) {
  *version = 70125424;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int* count) {
  int numbers[kGpuCount];
  *count = select_gpus(numbers);
  return *count > 0 ? hipSuccess : hipErrorNoDevice;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int ordinal) {
  int numbers[kGpuCount];
  if (ordinal >= select_gpus(numbers)) return hipErrorInvalidDevice;
  const int number = numbers[ordinal];
  *properties = (hipDeviceProp_t){.totalGlobalMem = ((size_t)192 << 30) - 4096,
                                  .sharedMemPerBlock = (size_t)kGpus[number].shared_kib << 10,
                                  .maxThreadsPerBlock = 1024,
                                  .maxThreadsDim = {512, 256, 128},
                                  .multiProcessorCount = kGpus[number].compute_units,
                                  .pciBusID = kGpus[number].pci_bus};
  strcpy(properties->name, kGpus[number].name);
  strcpy(properties->gcnArchName, kGpus[number].target);
  memcpy(properties->uuid.bytes, kGpus[number].uuid, strlen(kGpus[number].uuid));
  return hipSuccess;
}

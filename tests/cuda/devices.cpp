#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tests/cuda/state.h"

namespace standin {
namespace {

// As with the driver, the list ends at the first entry that names no card.
std::vector<Card> selected_cards() {
  std::vector<Card> present = installed_cards();
  std::erase_if(present, [](const Card& card) { return card.is_lost(); });
  if (!std::getenv("CUDA_VISIBLE_DEVICES")) return present;
  std::vector<Card> visible;
  for (const std::string& name : split(setting("CUDA_VISIBLE_DEVICES"), ',')) {
    const size_t before = visible.size();
    for (size_t index = 0; index < present.size(); ++index) {
      if (name == text(index) ||
          (name.find('-') != std::string::npos && present[index].uuid_text().starts_with(name))) {
        visible.push_back(present[index]);
      }
    }
    if (visible.size() == before + 1) continue;
    visible.resize(before);
    break;
  }
  return visible;
}

// Before CUDA 12.8, a process that may use MIG instances sees the first of them, and nothing else.
std::vector<Card> visible_cards() {
  std::vector<Card> cards = selected_cards();
  const auto instance = std::ranges::find_if(cards, &Card::is_mig_instance);
  if (instance != cards.end() && driver_version() < 12080) return {*instance};
  return cards;
}

int device_attribute(const Card& card, CUdevice_attribute attribute) {
  if (attribute == CU_DEVICE_ATTRIBUTE_MPS_ENABLED && driver_version() < 12030)
    throw Failure{CUDA_ERROR_INVALID_VALUE};
  const Limits& limits = card.limits;
  const int reserved_shared_bytes = limits.capability >= 80 ? 1024 : 0;
  // clang-format off
  const std::initializer_list<std::pair<CUdevice_attribute, int>> values{
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kMaxThreadsPerBlock},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, kLargestBlock[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, kLargestBlock[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, kLargestBlock[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, kLargestGrid[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, kLargestGrid[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, kLargestGrid[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, kSharedBytesWithoutOptIn},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, limits.shared_bytes_by_opt_in},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, limits.shared_bytes_by_opt_in + reserved_shared_bytes},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, reserved_shared_bytes},
      {CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY, 64 << 10},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_PITCH, 0x7fffffff},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, kRegistersPerBlock},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, kRegistersPerBlock},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, limits.threads_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, limits.blocks_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kMultiprocessors},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, kBoostClockMhz * 1000},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, kMemoryClockMhz * 1000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 256},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 1 << 20},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, limits.capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, limits.capability % 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, compute_mode()},
      {CU_DEVICE_ATTRIBUTE_MPS_ENABLED, state.mps_seat != nullptr},
      {CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, 0},
      {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0},
{CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
      {CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, 0},
      {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, card.number + 1},
      {CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, 0},
      {CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY, 1},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 1},
      {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, !is_set("STANDIN_NO_VMM")},
      {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, limits.capability >= 90},
      {CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, limits.capability >= 90}};
  // clang-format on
  for (const auto& [known, value] : values) {
    if (known == attribute) return value;
  }
  throw Failure{CUDA_ERROR_INVALID_VALUE, text("the stand-in lacks attribute ", int{attribute})};
}

}  // namespace

CUcomputemode compute_mode() {
  const std::string mode = setting("STANDIN_COMPUTE_MODE");
  if (mode == "EXCLUSIVE_PROCESS") return CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
  return mode == "PROHIBITED" ? CU_COMPUTEMODE_PROHIBITED : CU_COMPUTEMODE_DEFAULT;
}

Device& device_at(CUdevice ordinal) {
  require(ordinal >= 0 && ordinal < std::ssize(state.devices), CUDA_ERROR_INVALID_DEVICE, "no device ",
          ordinal);
  Device& device = state.devices[static_cast<size_t>(ordinal)];
  if (device.card.is_lost()) throw Failure{CUDA_ERROR_UNKNOWN};
  return device;
}

Device& device_at(const CUmemLocation& location) {
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_INVALID_VALUE,
          "the location is no device");
  return device_at(location.id);
}

extern "C" {

CUresult cuInit(unsigned Flags) {
  return call_at_any_time(__func__, [&] {
    require(Flags == 0, CUDA_ERROR_INVALID_VALUE, "flags must be 0");
    if (state.process == getpid()) return;
    require(state.process == 0, CUDA_ERROR_NOT_INITIALIZED, "the process was forked after cuInit");
    const int error = static_cast<int>(number_setting("STANDIN_INIT_ERROR", 0));
    if (error != 0) throw Failure{static_cast<CUresult>(error)};
    join_mps_if_running();
    const auto memory = static_cast<size_t>(number_setting("STANDIN_MEMORY", 4.0 * (1 << 30)));
    for (const Card& card : visible_cards()) {
      // Cards of one model differ by a few pages.
      const size_t more_bytes = static_cast<size_t>(card.number) << 16;
      state.devices.push_back({card, static_cast<CUdevice>(state.devices.size()), memory + more_bytes});
    }
    if (state.devices.empty()) throw Failure{CUDA_ERROR_NO_DEVICE};
    state.process = getpid();
  });
}

// Without --no-cache, NVRTC calls cuInit and then this, and crashes if it is missing.
CUresult cuGetExportTable(const void** /*ppExportTable*/, const CUuuid* /*pExportTableId*/) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDriverGetVersion(int* driverVersion) {
  return call_at_any_time(__func__, [&] { given(driverVersion) = driver_version(); });
}

CUresult cuDeviceGetCount(int* count) {
  return call(__func__, [&] { given(count) = static_cast<int>(state.devices.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return call(__func__, [&] { given(device) = device_at(ordinal).ordinal; });
}

CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  return call(__func__, [&] {
    require(len > 0, CUDA_ERROR_INVALID_VALUE, "no room for the name");
    const Card& card = device_at(dev).card;
    std::snprintf(&given(name), static_cast<size_t>(len), "Stand-in GPU sm_%d%s", card.limits.capability,
                  card.is_mig_instance() ? " MIG 1g.4gb" : "");
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice dev) {
  return call(__func__, [&] { given(uuid) = std::bit_cast<CUuuid>(device_at(dev).card.uuid()); });
}

CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  return call(__func__, [&] { given(pi) = device_attribute(device_at(dev).card, attrib); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice dev) {
  return call(__func__, [&] { given(bytes) = device_at(dev).total_bytes; });
}
}

}  // namespace standin

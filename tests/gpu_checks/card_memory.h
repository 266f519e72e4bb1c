#pragma once

#include <array>

#include "backends/library.h"

namespace tunefarm::bench {

// Reads how much of a card's memory all processes use. It asks NVML, which makes no context.
class CardMemory {
 public:
  explicit CardMemory(const std::string& uuid) {
    const Library nvml("libnvidia-ml.so.1");
    int (*start)() = nullptr;
    int (*find_card)(const char*, void**) = nullptr;
    if (nvml.find(start, "nvmlInit_v2") && nvml.find(find_card, "nvmlDeviceGetHandleByUUID") &&
        start() == 0 && find_card(uuid.c_str(), &card_) == 0)
      nvml.find(read_, "nvmlDeviceGetMemoryInfo");
  }

  // Returns 0 where NVML does not tell.
  [[nodiscard]] size_t used_mib() const {
    std::array<unsigned long long, 3> total_free_used{};
    return read_ != nullptr && read_(card_, total_free_used.data()) == 0 ? total_free_used[2] >> 20 : 0;
  }

 private:
  void* card_ = nullptr;
  int (*read_)(void*, unsigned long long*) = nullptr;
};

}  // namespace tunefarm::bench

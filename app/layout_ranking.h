#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "layout/chip.h"

namespace tunefarm::app {

struct LayoutOptions {
  std::string shape;
  std::string device = "sim:tpu-v4";
  std::optional<uint32_t> tile_rows;  // by default, the element type decides
};

struct RankedLayout {
  hlo::Order order;
  double padded_elements;
  layout::Storage storage;
  double memory_bytes;
};

struct LayoutRanking {
  hlo::Array array;
  Descriptor device;
  std::vector<RankedLayout> layouts;  // those with the least padding first
};

// Ranks one tensor's layouts on a TPU by their padding. Throws InputError for a bad shape or device.
LayoutRanking rank_layouts(const LayoutOptions& options);

}  // namespace tunefarm::app

#pragma once

#include "layout/model.h"

namespace tunefarm {

// The best configuration that the search of a module's graph finds for a model.
struct Optimum {
  explicit Optimum(layout::Model searched);

  layout::Model model;
  Point point;
  layout::Estimate estimate;
};

}  // namespace tunefarm

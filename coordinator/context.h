#pragma once

#include <utility>

#include "db/store.h"
#include "problem/problem.h"

namespace tunefarm {

// What all parts of one core share.
struct Context {
  Store& store;
  Batch batch;  // committed before any message leaves
  double now = 0;

  void commit() { store.commit(std::exchange(batch, {})); }
};

}  // namespace tunefarm

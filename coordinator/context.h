#pragma once

#include <utility>

#include "db/store.h"
#include "problem/problem.h"

namespace tunefarm {

// The store, the pending writes and the current time, which all parts of one core share.
struct Context {
  Store& store;
  Batch batch;  // committed before any message leaves
  double now = 0;

  void commit() { store.commit(std::exchange(batch, {})); }
};

}  // namespace tunefarm

#pragma once

#include "db/transaction.h"
#include "problem/problem.h"

namespace tunefarm {

// What all parts of one core share.
struct Context {
  // This is their only way to the store. The core commits it at the end of each step, before any message
  // leaves.
  Transaction store;
  double now = 0;  // in seconds of Unix time
};

}  // namespace tunefarm

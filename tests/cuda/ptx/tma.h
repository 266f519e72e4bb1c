#pragma once

#include "tests/cuda/ptx/pending.h"

namespace standin::ptx {

// Copies a box into shared memory, and returns its size in bytes.
uint32_t land(const Box& box);

// Writes boxes to their tensors. Nothing orders them, so the last goes first.
void finish_stores(std::span<const BoxStore> stores);

}  // namespace standin::ptx

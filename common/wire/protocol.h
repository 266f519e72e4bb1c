#pragma once

#include <cstddef>
#include <cstdint>

#include "common/problem/files.h"

namespace tunefarm {

constexpr uint32_t kProtocolVersion = 2;

// Of a submission, and of what a coordinator sends.
constexpr size_t kMostMessageBytes = kMostProblemBytes + (size_t{16} << 20);
constexpr size_t kMostWorkerMessageBytes = size_t{4} << 20;
constexpr size_t kMostReaderMessageBytes = size_t{64} << 10;

constexpr const char* kRevokedKey = "this key was revoked";

constexpr int kMostPriority = 1000;  // and its negative
constexpr uint32_t kMostWindow = 65536;

}  // namespace tunefarm

#pragma once

#include <cstddef>
#include <cstdint>

#include "problem/files.h"

namespace tunefarm {

constexpr uint32_t kProtocolVersion = 4;

// The first limit holds for a submitter's and a coordinator's messages; the other roles have lower ones.
constexpr size_t kMaxMessageBytes = kMaxProblemBytes + (size_t{16} << 20);
constexpr size_t kMaxWorkerMessageBytes = size_t{4} << 20;
constexpr size_t kMaxReaderMessageBytes = size_t{64} << 10;

constexpr const char* kRevokedKey = "this key was revoked";

constexpr int kMaxPriority = 1000;  // the minimum is its negative
constexpr uint32_t kMaxWindow = 65536;

}  // namespace tunefarm

// The entry point of a fuzzer of text. Its file defines exercise(), which may throw only InputError.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "common/error.h"

namespace tunefarm {

void exercise(const std::string& text);

inline void require(bool truth, const std::string& otherwise) {
  if (truth) return;
  std::fprintf(stderr, "%s\n", otherwise.c_str());
  std::abort();
}

}  // namespace tunefarm

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  tunefarm::exercise(std::string(reinterpret_cast<const char*>(data), size));
  return 0;
} catch (const tunefarm::InputError&) {
  return 0;
}

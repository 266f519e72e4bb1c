#pragma once

#include <cstdint>

namespace standin::ptx {

// The running kernel fails unless an mbarrier has been initialised there.
void check_mbarrier(uint32_t address);

// That many of the bytes that its phase expects have come.
void complete_transaction(uint32_t address, uint32_t bytes);

}  // namespace standin::ptx

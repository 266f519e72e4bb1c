#pragma once

#include <array>
#include <string>
#include <vector>

namespace standin {

// What differs between compute capabilities.
struct Limits {
  int capability;  // 86 for 8.6
  int shared_bytes_by_opt_in;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int blocks_per_cluster;  // with the non-portable attribute
};

struct Card {
  int number;  // its place in STANDIN_DEVICES, whatever CUDA_VISIBLE_DEVICES says
  Limits limits;

  std::array<unsigned char, 16> uuid() const;
  std::string uuid_text() const;  // "GPU-xxxxxxxx-xxxx-..."
  bool is_lost() const;
};

constexpr int kBoostClockMhz = 1800;
constexpr int kMemoryClockMhz = 2600;

std::vector<Card> installed_cards();
int driver_version();

}  // namespace standin

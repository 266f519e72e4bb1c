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

// A whole card, or one of its MIG instances.
struct Card {
  int number;  // its place in STANDIN_DEVICES, whatever CUDA_VISIBLE_DEVICES says
  Limits limits;
  int instance = 0;  // from 1 on; 0 for a whole card

  bool is_mig_instance() const { return instance > 0; }
  Card parent() const { return {number, limits}; }
  std::array<unsigned char, 16> uuid() const;
  std::string uuid_text() const;  // "GPU-xxxxxxxx-xxxx-...", or "MIG-..."
  bool is_lost() const;
};

constexpr int kBoostClockMhz = 1800;
constexpr int kMemoryClockMhz = 2600;

// A card that is split appears only as its instances.
std::vector<Card> installed_cards();
int driver_version();

}  // namespace standin

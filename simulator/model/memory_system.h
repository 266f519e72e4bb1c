#pragma once

#include "simulator/model/coalescing.h"

namespace tunefarm::sim {

size_t partition_of(const Gpu& gpu, uint64_t address);

// Lines of sectors; the least recently used of a set gives way.
class Cache {
 public:
  struct Line {
    uint64_t number = UINT64_MAX;
    uint8_t present = 0;
    uint8_t written = 0;
  };

  explicit Cache(double bytes);
  // Takes it in, empty, where it is absent.
  Line& touch(uint64_t number);

 private:
  static constexpr size_t kWays = 8;
  std::vector<Line> lines_;
};

// The caches and the partitions, each of which serves its queue in order. Only so many transactions can be
// under way; when they all wait for one partition, the others idle.
class MemorySystem {
 public:
  // Where all that a launch touches fits a cache, more of it is found there than a sample would show.
  struct Warmth {
    bool fits_l1 = false;  // from the second pass on
    bool fits_l2 = false;  // from an earlier launch
  };
  struct Service {
    double latency;
    double l2_bytes = 0;  // that left the compute unit
    double dram_bytes = 0;
    size_t partition = 0;
  };

  MemorySystem(const Gpu& gpu, Warmth warmth);

  // It takes `weight` times as long.
  Service serve(size_t unit, Footprint::Transaction transaction, Transfer transfer, double weight);

  [[nodiscard]] double elapsed_ns() const { return elapsed_ns_; }
  // What that would be if the partitions shared the work evenly.
  [[nodiscard]] double even_ns() const { return std::max(l2_ns_, dram_ns_) / gpu_.partitions; }
  [[nodiscard]] bool is_l2_the_busier() const { return l2_ns_ > dram_ns_; }
  [[nodiscard]] double share_of_opening_rows() const { return dram_ns_ > 0 ? row_ns_ / dram_ns_ : 0; }

 private:
  struct Partition {
    double l2_free_ns = 0;
    double dram_free_ns = 0;
    std::vector<uint64_t> open_rows;  // the latest first
  };

  uint8_t sectors_past_l2(Footprint::Transaction transaction, Transfer transfer);
  bool opens_row(Partition& partition, uint64_t address) const;

  const Gpu& gpu_;
  Warmth warmth_;
  std::vector<Cache> l1_;
  Cache l2_;
  std::vector<Partition> partitions_;
  std::vector<double> under_way_;  // when each of the latest is done
  size_t served_ = 0;
  double sent_ns_ = 0;
  double elapsed_ns_ = 0;
  double l2_ns_ = 0;
  double dram_ns_ = 0;
  double row_ns_ = 0;
};

}  // namespace tunefarm::sim

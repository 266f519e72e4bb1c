#pragma once

#include "simulator/model/coalescing.h"

namespace tunefarm::sim {

// Returns the memory partition that serves an address.
size_t partition_of(const Gpu& gpu, uint64_t address);

// A set-associative cache of sectored lines, with least-recently-used (LRU) replacement.
class Cache {
 public:
  struct Line {
    uint64_t number = UINT64_MAX;
    uint8_t present = 0;  // a mask of the cached sectors
    uint8_t written = 0;  // a mask of the dirty sectors
  };

  explicit Cache(double bytes);
  // Returns the line and makes it the most recently used. On a miss, an empty line replaces the LRU one.
  Line& touch(uint64_t number);

 private:
  static constexpr size_t kWays = 8;
  std::vector<Line> lines_;
};

// A queueing model of the caches and the memory partitions. Each partition serves its queue in order. The
// number of transactions in flight is limited, so when they all wait for one partition the others are idle.
// This is partition camping.
class MemorySystem {
 public:
  // Says which caches hold all that a launch touches. Such a cache has more hits than a sample would show.
  struct Warmth {
    bool fits_l1 = false;  // loads that stand for skipped iterations hit in L1
    bool fits_l2 = false;  // an earlier launch left all the data in L2
  };
  // The cost of one transaction.
  struct Service {
    double latency;       // in cycles, without the time in a queue
    double l2_bytes = 0;  // the bytes that left the compute unit
    double dram_bytes = 0;
    size_t partition = 0;
  };

  MemorySystem(const Gpu& gpu, Warmth warmth);

  // Serves a transaction of compute unit `unit`. It stands for `weight` transactions, so it occupies its
  // partition `weight` times as long.
  Service serve(size_t unit, Footprint::Transaction transaction, Transfer transfer, double weight);

  [[nodiscard]] double elapsed_ns() const { return elapsed_ns_; }
  // Returns what elapsed_ns() would be if the partitions shared the work evenly.
  [[nodiscard]] double even_ns() const { return std::max(l2_ns_, dram_ns_) / gpu_.partitions; }
  [[nodiscard]] bool is_l2_the_busier() const { return l2_ns_ > dram_ns_; }
  [[nodiscard]] double share_of_opening_rows() const { return dram_ns_ > 0 ? row_ns_ / dram_ns_ : 0; }

 private:
  struct Partition {
    double l2_free_ns = 0;
    double dram_free_ns = 0;
    std::vector<uint64_t> open_rows;  // the most recently used first
  };

  uint8_t sectors_past_l2(Footprint::Transaction transaction, Transfer transfer);
  bool opens_row(Partition& partition, uint64_t address) const;

  const Gpu& gpu_;
  Warmth warmth_;
  std::vector<Cache> l1_;
  Cache l2_;
  std::vector<Partition> partitions_;
  std::vector<double> under_way_;  // a ring buffer of the finish times of the latest transactions
  size_t served_ = 0;
  double sent_ns_ = 0;
  double elapsed_ns_ = 0;
  double l2_ns_ = 0;
  double dram_ns_ = 0;
  double row_ns_ = 0;
};

}  // namespace tunefarm::sim

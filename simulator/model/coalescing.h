#pragma once

#include <optional>

#include "simulator/gpu.h"
#include "simulator/trace.h"

// Models how a warp's request coalesces into global memory transactions, and how it conflicts on the banks of
// local memory.
namespace tunefarm::sim {

constexpr uint64_t kLineBytes = 128;
constexpr uint64_t kSectorBytes = 32;

// The bytes that a global memory request touches. They are kept relative to the buffer, so that the request
// can be replayed at another group's addresses.
class Footprint {
 public:
  struct Transaction {
    uint64_t line;    // the address divided by kLineBytes
    uint8_t sectors;  // a mask of the line's sectors
  };

  Footprint(const Gpu& gpu, const Request& request);

  // Replaces `transactions` with those that the request makes if its buffer starts at `base`.
  void coalesce(const Gpu& gpu, uint64_t base, std::vector<Transaction>& transactions) const;
  // Returns the bytes asked for. A byte counts once among the lanes that are served together.
  [[nodiscard]] uint64_t distinct_bytes() const;

 private:
  struct Run {
    uint64_t first;
    uint32_t bytes;
  };
  // A set of lanes that the GPU serves together, such as a half-warp.
  struct Part {
    std::vector<Run> runs;            // ascending and disjoint
    std::vector<uint64_t> addresses;  // set if each lane may need a transaction of its own
    std::optional<uint64_t> origin;   // strict coalescing: set if lane k takes word k from here
  };

  std::vector<Part> parts_;
  uint32_t bytes_;
  Transfer transfer_;
};

// The serial passes, or turns, that a request takes. Those above the minimum are bank conflicts.
struct BankUse {
  size_t turns = 0;
  size_t min_turns = 0;  // if its words were spread evenly over the banks
};

// Counts the turns of a request to local or constant memory. Constant memory serves one address per turn.
BankUse use_of_banks(const Gpu& gpu, const Request& request);

}  // namespace tunefarm::sim

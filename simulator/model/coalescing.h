#pragma once

#include <optional>

#include "simulator/gpu.h"
#include "simulator/trace.h"

// How a warp's request becomes the memory's transactions, and the local memory's turns.
namespace tunefarm::sim {

constexpr uint64_t kLineBytes = 128;
constexpr uint64_t kSectorBytes = 32;

// The bytes that a request touches, in a form that can be moved to another group's addresses.
class Footprint {
 public:
  struct Transaction {
    uint64_t line;    // its address over kLineBytes
    uint8_t sectors;  // a bit for each
  };

  Footprint(const Gpu& gpu, const Request& request);

  // Replaces `transactions` with those of the request, were its buffer at `base`.
  void coalesce(const Gpu& gpu, uint64_t base, std::vector<Transaction>& transactions) const;
  [[nodiscard]] uint64_t distinct_bytes() const;

 private:
  struct Run {
    uint64_t first;
    uint32_t bytes;
  };
  // The lanes that are served together.
  struct Part {
    std::vector<Run> runs;            // in rising order, and apart
    std::vector<uint64_t> addresses;  // where each lane may need a transaction of its own
    std::optional<uint64_t> origin;   // where lane k takes word k from here on
  };

  std::vector<Part> parts_;
  uint32_t bytes_;
  Transfer transfer_;
};

struct BankUse {
  size_t turns = 0;
  size_t min_turns = 0;  // were its words spread evenly
};
// Of local memory, or of constant memory, which serves one address a turn.
BankUse use_of_banks(const Gpu& gpu, const Request& request);

}  // namespace tunefarm::sim

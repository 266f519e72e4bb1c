#include "simulator/model/coalescing.h"

#include <algorithm>
#include <bit>
#include <span>

namespace tunefarm::sim {
namespace {

// Calls `action` for each set of lanes that is served together and has an active lane. It passes the
// addresses by lane, and the active ones in ascending order.
template <class Action>
void for_each_part(const Gpu& gpu, const Request& request, const Action& action) {
  const auto width = static_cast<size_t>(gpu.access_lanes);
  std::vector<uint64_t> sorted;
  for (size_t first = 0; first < request.addresses.size(); first += width) {
    const auto lanes =
        std::span(request.addresses).subspan(first, std::min(width, request.addresses.size() - first));
    sorted.assign(lanes.begin(), lanes.end());
    std::erase(sorted, Request::kIdle);
    std::ranges::sort(sorted);
    if (!sorted.empty()) action(lanes, sorted);
  }
}

// Returns the address of word 0 if every active lane k accesses word k, and words have 4, 8 or 16 bytes.
// Strict coalescing requires this pattern.
std::optional<uint64_t> origin_of(std::span<const uint64_t> lanes, uint32_t bytes) {
  if (bytes != 4 && bytes != 8 && bytes != 16) return std::nullopt;
  std::optional<uint64_t> origin;
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    if (lanes[lane] == Request::kIdle) continue;
    if (origin && *origin != lanes[lane] - lane * bytes) return std::nullopt;
    origin = lanes[lane] - lane * bytes;
  }
  return origin;
}

// Widens a mask of sectors to whole, aligned pieces of `bytes` bytes.
uint8_t widened(uint8_t sectors, double bytes) {
  if (bytes >= kLineBytes) return 0b1111;
  if (bytes <= kSectorBytes) return sectors;
  return static_cast<uint8_t>(((sectors & 0b0011) != 0 ? 0b0011 : 0) |
                              ((sectors & 0b1100) != 0 ? 0b1100 : 0));
}

// Returns the mask of the smallest aligned segment that contains the sectors.
uint8_t as_segment(uint8_t sectors) {
  if (std::has_single_bit(sectors)) return sectors;
  return widened(sectors, sectors == 0b0011 || sectors == 0b1100 ? kLineBytes / 2 : kLineBytes);
}

// Adds the sectors of a byte range to `transactions`. They merge into the last transaction if it is for the
// same line and its index is at least `first_own`.
void add_bytes(uint64_t first, uint64_t bytes, size_t first_own,
               std::vector<Footprint::Transaction>& transactions) {
  for (uint64_t sector = first / kSectorBytes; sector <= (first + bytes - 1) / kSectorBytes; ++sector) {
    const uint64_t line = sector * kSectorBytes / kLineBytes;
    if (transactions.size() == first_own || transactions.back().line != line)
      transactions.push_back({line, 0});
    transactions.back().sectors |= static_cast<uint8_t>(1U << sector % (kLineBytes / kSectorBytes));
  }
}

}  // namespace

Footprint::Footprint(const Gpu& gpu, const Request& request)
    : bytes_(request.bytes), transfer_(request.transfer) {
  for_each_part(gpu, request, [&](std::span<const uint64_t> lanes, const std::vector<uint64_t>& sorted) {
    Part& part = parts_.emplace_back();
    for (const uint64_t address : sorted) {
      if (part.runs.empty() || address > part.runs.back().first + part.runs.back().bytes)
        part.runs.push_back({address, 0});
      part.runs.back().bytes = static_cast<uint32_t>(address + bytes_ - part.runs.back().first);
    }
    if (gpu.coalescing == Coalescing::kStrict) part.origin = origin_of(lanes, bytes_);
    // Atomics on the same address are serialized, and so is a request that breaks the strict rule.
    const bool may_split = transfer_ == Transfer::kAtomic ? std::ranges::adjacent_find(sorted) != sorted.end()
                                                          : gpu.coalescing == Coalescing::kStrict;
    if (may_split) part.addresses = sorted;
  });
}

void Footprint::coalesce(const Gpu& gpu, uint64_t base, std::vector<Transaction>& transactions) const {
  transactions.clear();
  for (const Part& part : parts_) {
    const size_t first = transactions.size();
    const uint64_t segment = std::min(kLineBytes, static_cast<uint64_t>(gpu.access_lanes) * bytes_);
    if (part.origin && (base + *part.origin) % segment == 0) {
      add_bytes(base + *part.origin, static_cast<uint64_t>(gpu.access_lanes) * bytes_, first, transactions);
    } else if (!part.addresses.empty()) {
      for (const uint64_t address : part.addresses)
        add_bytes(base + address, bytes_, transactions.size(), transactions);
    } else {
      for (const Run& run : part.runs) add_bytes(base + run.first, run.bytes, first, transactions);
    }
  }

  // Each transaction is rounded up to a size that the GPU can transfer.
  const bool takes_lines = gpu.coalescing == Coalescing::kLines && transfer_ == Transfer::kLoad;
  for (Transaction& each : transactions) {
    each.sectors = widened(each.sectors, takes_lines ? kLineBytes : gpu.sector_bytes);
    if (gpu.coalescing <= Coalescing::kSegments) each.sectors = as_segment(each.sectors);
  }
}

uint64_t Footprint::distinct_bytes() const {
  uint64_t bytes = 0;
  for (const Part& part : parts_) {
    for (const Run& run : part.runs) bytes += run.bytes;
  }
  return bytes;
}

BankUse use_of_banks(const Gpu& gpu, const Request& request) {
  const bool is_constant = request.region == Region::kConstant;
  const uint64_t word_bytes = is_constant ? request.bytes : static_cast<uint64_t>(gpu.bank_bytes);
  BankUse use;
  std::vector<size_t> words_in(is_constant ? 1 : static_cast<size_t>(gpu.banks));
  for_each_part(gpu, request, [&](std::span<const uint64_t> /*lanes*/, const std::vector<uint64_t>& sorted) {
    std::ranges::fill(words_in, 0);
    size_t words = 0;
    // Words below `next` are shared with an earlier lane, and cost another turn only for an atomic.
    uint64_t next = 0;
    for (const uint64_t address : sorted) {
      const uint64_t end = (address + request.bytes - 1) / word_bytes + 1;
      const uint64_t first = std::max(request.transfer == Transfer::kAtomic ? 0 : next, address / word_bytes);
      for (uint64_t word = first; word < end; ++word, ++words) ++words_in[word % words_in.size()];
      next = end;
    }
    use.turns += std::ranges::max(words_in);
    use.min_turns += is_constant ? 1 : (words + words_in.size() - 1) / words_in.size();
  });
  return use;
}

}  // namespace tunefarm::sim

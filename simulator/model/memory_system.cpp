#include "simulator/model/memory_system.h"

#include <algorithm>
#include <bit>
#include <span>

namespace tunefarm::sim {
namespace {

// Maps a number to [0, range) with a multiplicative hash. Consecutive numbers, and numbers at any usual
// stride, are spread evenly.
uint64_t scattered(uint64_t number, uint64_t range) {
  number *= 0x9e3779b97f4a7c15;
  number = (number ^ number >> 32) * 0xd6e8feb86659fd93;
  return (number >> 32) * range >> 32;
}

double bytes_of(uint8_t sectors) { return static_cast<double>(kSectorBytes) * std::popcount(sectors); }

}  // namespace

// Addresses are interleaved over the partitions round-robin. A hash permutes each round by an amount that
// depends on the address.
size_t partition_of(const Gpu& gpu, uint64_t address) {
  const auto count = static_cast<uint64_t>(gpu.partitions);
  const uint64_t piece = address >> std::countr_zero(static_cast<uint64_t>(gpu.partition_bytes));
  uint64_t turn = gpu.hash == AddressHash::kMix ? scattered(piece / count, count) : 0;
  for (size_t bit = 0; gpu.hash == AddressHash::kXor && bit < gpu.hash_masks.size(); ++bit)
    turn |= static_cast<uint64_t>(std::popcount(address & gpu.hash_masks[bit]) & 1) << bit;
  return (gpu.hash == AddressHash::kXor && std::has_single_bit(count) ? piece ^ turn : piece + turn) % count;
}

Cache::Cache(double bytes)
    : lines_(std::max<size_t>(static_cast<size_t>(bytes) / kLineBytes / kWays, 1) * kWays) {}

Cache::Line& Cache::touch(uint64_t number) {
  const size_t sets = lines_.size() / kWays;
  const auto set = std::span(lines_).subspan((number + scattered(number / sets, sets)) % sets * kWays, kWays);
  auto found = std::ranges::find(set, number, &Line::number);
  if (found == set.end()) *--found = {number};
  std::rotate(set.begin(), found, found + 1);
  return set[0];
}

MemorySystem::MemorySystem(const Gpu& gpu, Warmth warmth)
    : gpu_(gpu),
      warmth_(warmth),
      l1_(gpu.l1_bytes > 0 ? static_cast<size_t>(gpu.units) : 0, Cache(gpu.l1_bytes)),
      l2_(warmth.fits_l2 ? 0 : gpu.l2_bytes),
      partitions_(static_cast<size_t>(gpu.partitions),
                  {.open_rows = std::vector(static_cast<size_t>(gpu.open_rows), UINT64_MAX)}),
      under_way_(static_cast<size_t>(gpu.partitions * gpu.partition_queue)) {}

// Updates the L2 cache and returns the sectors that go to or come from DRAM. A dirty sector is written back
// once while it is cached, and that write is counted at its first store.
uint8_t MemorySystem::sectors_past_l2(Footprint::Transaction transaction, Transfer transfer) {
  if (gpu_.l2_bytes == 0) return transaction.sectors;
  if (warmth_.fits_l2) return 0;
  Cache::Line& line = l2_.touch(transaction.line);
  const auto missing = static_cast<uint8_t>(transaction.sectors &
                                            ~(transfer == Transfer::kLoad ? line.present : line.written));
  line.present |= transaction.sectors;
  if (transfer != Transfer::kLoad) line.written |= transaction.sectors;
  return missing;
}

// Returns true if the address misses the partition's open DRAM rows. Its row then replaces the LRU one.
bool MemorySystem::opens_row(Partition& partition, uint64_t address) const {
  const uint64_t row = address / static_cast<uint64_t>(gpu_.row_bytes * gpu_.partitions);
  auto found = std::ranges::find(partition.open_rows, row);
  const bool is_closed = found == partition.open_rows.end();
  if (is_closed) *--found = row;
  std::rotate(partition.open_rows.begin(), found, found + 1);
  return is_closed;
}

MemorySystem::Service MemorySystem::serve(size_t unit, Footprint::Transaction transaction, Transfer transfer,
                                          double weight) {
  // Only loads use L1, and only the sectors that miss go further.
  if (!l1_.empty() && transfer == Transfer::kLoad) {
    Cache::Line& line = l1_[unit].touch(transaction.line);
    transaction.sectors &= static_cast<uint8_t>(~line.present);
    line.present |= transaction.sectors;
    if (transaction.sectors == 0 || (warmth_.fits_l1 && weight > 1)) return {gpu_.l1_latency};
  }

  // The transaction is sent once the oldest one in flight has freed its slot.
  const uint64_t address = transaction.line * kLineBytes;
  const Service service{0, bytes_of(transaction.sectors), bytes_of(sectors_past_l2(transaction, transfer)),
                        partition_of(gpu_, address)};
  Partition& partition = partitions_[service.partition];
  double& slot = under_way_[served_++ % under_way_.size()];
  sent_ns_ = std::max(sent_ns_, slot);

  // The partition's L2 slice and its DRAM have separate queues. The slot is busy until both are done.
  double l2_ns = gpu_.l2_bytes > 0 ? service.l2_bytes * gpu_.partitions / gpu_.l2_gbps : 0;
  if (transfer == Transfer::kAtomic) l2_ns = std::max(l2_ns, 1000 * gpu_.atomic_cycles / gpu_.clock_mhz);
  slot = partition.l2_free_ns = std::max(sent_ns_, partition.l2_free_ns) + weight * l2_ns;
  l2_ns_ += weight * l2_ns;
  if (service.dram_bytes > 0) {
    const double row_ns = opens_row(partition, address) ? gpu_.row_ns : 0;
    const double dram_ns =
        row_ns + service.dram_bytes * gpu_.partitions / (gpu_.memory_gbps * gpu_.memory_efficiency);
    partition.dram_free_ns = std::max(sent_ns_, partition.dram_free_ns) + weight * dram_ns;
    slot = std::max(slot, partition.dram_free_ns);
    dram_ns_ += weight * dram_ns;
    row_ns_ += weight * row_ns;
  }

  elapsed_ns_ = std::max(elapsed_ns_, slot);
  return {service.dram_bytes > 0 ? gpu_.memory_latency : gpu_.l2_latency, service.l2_bytes,
          service.dram_bytes, service.partition};
}

}  // namespace tunefarm::sim

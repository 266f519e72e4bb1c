#include "simulator/model/traffic.h"

#include <algorithm>
#include <bit>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "simulator/model/memory_system.h"

namespace tunefarm::sim {
namespace {

// The addresses of one item's global requests, by site and then in program order.
using Addresses = std::unordered_map<uint32_t, std::vector<uint64_t>>;

Addresses addresses_of_first_item(const GroupTrace& trace) {
  Addresses addresses;
  const WarpTrace& warp = trace.warps[0];
  for (const Request& request : warp.requests) {
    if (request.region == Region::kGlobal && request.addresses[0] != Request::kIdle)
      addresses[warp.steps[request.step].site].push_back(request.addresses[0]);
  }
  return addresses;
}

// The offsets from a whole group's addresses to those of a member that is like it, found by comparing their
// first items. The arithmetic is modulo 2^64, so an offset may stand for a negative one.
class Shifts {
 public:
  Shifts(const Sample& sample, const Sample::Member& member, const Addresses& theirs,
         const std::vector<size_t>& buffer_bytes) {
    // For a buffer that the first item never touched, each group is assumed to have its own equal slice.
    for (const size_t bytes : buffer_bytes) {
      by_buffer_.push_back((member.number - sample.wholes[member.like].number) *
                           (bytes / sample.groups / kSectorBytes * kSectorBytes));
    }
    if (member.start.warps.empty()) return;
    const WarpTrace& own = member.start.warps[0];
    for (const Request& request : own.requests) {
      const uint32_t site = own.steps[request.step].site;
      const auto others = theirs.find(site);
      if (request.region != Region::kGlobal || others == theirs.end()) continue;
      std::vector<uint64_t>& shifts = by_site_[site];
      if (shifts.size() < others->second.size())
        by_buffer_[request.buffer] =
            shifts.emplace_back(request.addresses[0] - others->second[shifts.size()]);
    }
  }

  // Returns the offset for a request. Occurrences beyond those traced use the site's last offset, and a site
  // that was not traced uses its buffer's.
  [[nodiscard]] uint64_t of(const GroupWork::GlobalRequest& request) const {
    const auto shifts = by_site_.find(request.site);
    if (shifts == by_site_.end()) return by_buffer_[request.request->buffer];
    return shifts->second[std::min<size_t>(request.occurrence, shifts->second.size() - 1)];
  }

 private:
  Addresses by_site_;
  std::vector<uint64_t> by_buffer_;
};

// A trace-driven simulation that sends the sampled waves through the memory system. The compute units take
// turns, one request at a time. Each finishes a round of one of its groups before it switches to the next.
class Replay {
 public:
  Replay(const Gpu& gpu, const Sample& sample, const std::vector<GroupWork>& works,
         const std::vector<size_t>& buffer_bytes, MemorySystem::Warmth warmth)
      : gpu_(gpu), sample_(sample), works_(works), buffer_bytes_(buffer_bytes), memory_(gpu, warmth) {
    for (const Sample::Whole& whole : sample.wholes)
      first_items_.push_back(addresses_of_first_item(whole.trace));
    traffic_.first_wave_bytes.fill(std::vector<double>(static_cast<size_t>(gpu.partitions)));
  }

  Traffic run() {
    for (const Sample::Wave& wave : sample_.waves) play(wave);
    if (memory_.even_ns() > 0) traffic_.unevenness = memory_.elapsed_ns() / memory_.even_ns();
    traffic_.share_of_opening_rows = memory_.share_of_opening_rows();
    traffic_.is_l2_the_busier = memory_.is_l2_the_busier();
    return std::move(traffic_);
  }

 private:
  static constexpr size_t kMaxTransactions = 4'000'000;
  // Buffers are placed this far apart, so that each is aligned whatever the order of the arguments.
  static constexpr uint64_t kBetweenBuffers = uint64_t{1} << 40;

  // Replays one wave and adds its traffic. If it has too many transactions, only its first rounds are
  // replayed, and the result is scaled up.
  void play(const Sample::Wave& wave) {
    std::vector<Shifts> shifts;
    size_t rounds = 0;
    double all = 0;
    for (const Sample::Member& member : wave.members) {
      shifts.emplace_back(sample_, member, first_items_[member.like], buffer_bytes_);
      rounds = std::max(rounds, works_[member.like].rounds.size());
      all += member.work * weight_of(member.like);
    }

    const double began_ns = memory_.elapsed_ns();
    traffic_.waves.emplace_back();
    sites_.clear();
    played_ = 0;
    served_ = 0;
    const auto units = static_cast<size_t>(gpu_.units);
    for (size_t round = 0; round < rounds && served_ < kMaxTransactions / sample_.waves.size(); ++round) {
      for (size_t first = 0; first < wave.members.size(); first += units) {
        const size_t count = std::min(units, wave.members.size() - first);
        play_round(std::span(wave.members).subspan(first, count), std::span(shifts).subspan(first, count),
                   round);
      }
    }

    const double scale = played_ > 0 ? all / played_ : 0;
    Traffic::Wave& sums = traffic_.waves.back();
    sums = {scale * (memory_.elapsed_ns() - began_ns), scale * sums.transactions, scale * sums.l2_bytes,
            scale * sums.dram_bytes};
    for (const auto& [site, part] : sites_) {
      Traffic::OfSite& total = traffic_.sites[site];
      total.transfer = part.transfer;
      for (double Traffic::OfSite::*amount :
           {&Traffic::OfSite::requests, &Traffic::OfSite::transactions, &Traffic::OfSite::used_bytes,
            &Traffic::OfSite::moved_bytes, &Traffic::OfSite::latency})
        total.*amount += scale * wave.weight * part.*amount;
    }
  }

  // Returns the total weight of a whole group's global requests, which is cached.
  double weight_of(size_t whole) {
    const auto [known, is_new] = weights_.try_emplace(whole, 0);
    for (size_t round = 0; is_new && round < works_[whole].rounds.size(); ++round) {
      for (const GroupWork::GlobalRequest& request : works_[whole].rounds[round])
        known->second += request.weight;
    }
    return known->second;
  }

  // Replays one round of `members`, which run on one compute unit each, and interleaves their requests.
  void play_round(std::span<const Sample::Member> members, std::span<const Shifts> shifts, size_t round) {
    bool has_more = true;
    for (size_t index = 0; std::exchange(has_more, false); ++index) {
      for (size_t unit = 0; unit < members.size(); ++unit) {
        const std::vector<GroupWork::Round>& rounds = works_[members[unit].like].rounds;
        if (round >= rounds.size() || index >= rounds[round].size()) continue;
        const GroupWork::GlobalRequest& request = rounds[round][index];
        send(unit, request, shifts[unit].of(request), request.weight * members[unit].work);
        has_more = true;
      }
    }
  }

  // Coalesces a request at its shifted address, serves its transactions, and adds them to the totals.
  void send(size_t unit, const GroupWork::GlobalRequest& request, uint64_t shift, double weight) {
    const Transfer transfer = request.request->transfer;
    request.footprint.coalesce(gpu_, (request.request->buffer + uint64_t{1}) * kBetweenBuffers + shift,
                               transactions_);

    Traffic::Wave& wave = traffic_.waves.back();
    Traffic::OfSite& site = sites_[request.site];
    double latency = 0;
    for (const Footprint::Transaction& transaction : transactions_) {
      const MemorySystem::Service service = memory_.serve(unit, transaction, transfer, weight);
      latency = std::max(latency, service.latency);
      wave.l2_bytes += weight * service.l2_bytes;
      wave.dram_bytes += weight * service.dram_bytes;
      site.moved_bytes += weight * kSectorBytes * std::popcount(transaction.sectors);
      if (traffic_.waves.size() == 1)
        traffic_.first_wave_bytes[transfer == Transfer::kLoad ? 0 : 1][service.partition] +=
            weight * service.l2_bytes;
    }

    const auto count = static_cast<double>(transactions_.size());
    wave.transactions += weight * count;
    site.transfer = transfer;
    site.requests += weight;
    site.transactions += weight * count;
    site.used_bytes += weight * static_cast<double>(request.footprint.distinct_bytes());
    site.latency += weight * (latency + count * gpu_.access_cycles);
    played_ += weight;
    served_ += transactions_.size();
  }

  const Gpu& gpu_;
  const Sample& sample_;
  const std::vector<GroupWork>& works_;
  const std::vector<size_t>& buffer_bytes_;
  MemorySystem memory_;

  std::vector<Addresses> first_items_;
  std::map<size_t, double> weights_;
  std::vector<Footprint::Transaction> transactions_;
  Traffic traffic_;
  // These describe the wave that is being replayed.
  std::map<uint32_t, Traffic::OfSite> sites_;
  double played_ = 0;  // the total weight of the requests sent
  size_t served_ = 0;  // the number of transactions
};

// Returns the total size of the buffers that the whole groups access.
double touched_buffer_bytes(const std::vector<GroupWork>& works, const std::vector<size_t>& buffer_bytes) {
  std::set<uint32_t> touched;
  for (const GroupWork& work : works) {
    for (const GroupWork::Round& round : work.rounds) {
      for (const GroupWork::GlobalRequest& each : round) touched.insert(each.request->buffer);
    }
  }
  double bytes = 0;
  for (const uint32_t buffer : touched) bytes += static_cast<double>(buffer_bytes[buffer]);
  return bytes;
}

}  // namespace

Traffic traffic_of(const Gpu& gpu, const Sample& sample, const std::vector<GroupWork>& works,
                   const std::vector<size_t>& buffer_bytes, bool is_cache_cold) {
  const double touched = touched_buffer_bytes(works, buffer_bytes);
  MemorySystem::Warmth warmth{touched <= gpu.l1_bytes, !is_cache_cold && touched <= gpu.l2_bytes};
  Traffic traffic = Replay(gpu, sample, works, buffer_bytes, warmth).run();

  double dram_bytes = 0;
  for (size_t wave = 0; wave < sample.waves.size(); ++wave)
    dram_bytes += sample.waves[wave].weight * traffic.waves[wave].dram_bytes;
  // A launch may use little of its buffers. If its DRAM traffic fits in L2, it is replayed with a warm L2.
  if (is_cache_cold || dram_bytes == 0 || dram_bytes > gpu.l2_bytes) return traffic;
  warmth.fits_l2 = true;
  return Replay(gpu, sample, works, buffer_bytes, warmth).run();
}

}  // namespace tunefarm::sim

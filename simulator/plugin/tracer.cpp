#include "simulator/plugin/tracer.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "simulator/plugin/skipper.h"

namespace tunefarm::sim {
namespace {

// Runs the items of a warp in lockstep (SIMT), and records its steps and memory requests.
class WarpTracer final : public Tracer {
 public:
  WarpTracer(Machine& machine, const Listing& listing, size_t warp, bool has_real_inputs)
      : machine_(machine),
        listing_(listing),
        warp_(warp),
        is_faithful_(has_real_inputs),
        enough_(listing.loops.size()) {}

  GroupTrace whole(size_t group, uint64_t limit) override {
    GroupTrace trace = run(group, false, limit);
    if (!trace.is_whole) {
      throw Fault(Fault::Kind::kTooLong, "a work-group takes over " + std::to_string(limit) +
                                             " instructions, and no end of its loops can be foreseen");
    }
    return trace;
  }

  GroupTrace first_item(size_t group, uint64_t limit) override {
    is_faithful_ = false;  // the item may read what the others would have written
    return run(group, true, limit);
  }

 private:
  struct Warp {
    std::span<oclgrind::WorkItem* const> items;
    WarpTrace& trace;
    std::vector<std::optional<Skipper>> skippers;
  };

  // Traces a group, or only its first item, by running each warp in turn to the next barrier. Returns a
  // partial trace if it exceeds the limit.
  GroupTrace run(size_t number, bool is_alone, uint64_t limit) {
    const std::unique_ptr<oclgrind::WorkGroup> group = machine_.group(number, is_alone);
    const std::vector<oclgrind::WorkItem*> items =
        items_of(*group, is_alone ? 1 : volume_of(machine_.call().items));
    GroupTrace trace{std::vector<WarpTrace>((items.size() + warp_ - 1) / warp_)};
    std::vector<Warp> warps;
    for (size_t first = 0; first < items.size(); first += warp_) {
      warps.push_back({std::span(items).subspan(first, std::min(warp_, items.size() - first)),
                       trace.warps[first / warp_],
                       std::vector<std::optional<Skipper>>(listing_.loops.size())});
    }

    for (;;) {
      for (Warp& warp : warps) {
        while (const uint64_t instructions = run_stretch(warp)) {
          trace.instructions += instructions;
          // Steps have a limit too, because a step takes memory however few lanes are active.
          trace.is_whole = trace.instructions <= limit && (is_alone || warp.trace.steps.size() <= limit / 4);
          if (!trace.is_whole) return trace;
        }
      }
      if (!group->hasBarrier()) return trace;
      machine_.pass_barrier(*group);
      record_copies(trace.warps[0]);
    }
  }

  // Runs the lanes at the lowest instruction number to the next branch or barrier, which is minimum-PC
  // reconvergence. Returns the instructions run, summed over the lanes, or 0 if no lane is ready.
  uint64_t run_stretch(Warp& warp) {
    uint32_t site = UINT32_MAX;
    uint64_t lanes = 0;
    for (size_t lane = 0; lane < warp.items.size(); ++lane) {
      if (warp.items[lane]->getState() != oclgrind::WorkItem::READY) continue;
      const uint32_t own = listing_.numbers.lookup(warp.items[lane]->getCurrentInstruction());
      if (own < site) lanes = 0;
      site = std::min(site, own);
      if (own == site) lanes |= uint64_t{1} << lane;
    }
    if (lanes == 0) return 0;

    const oclgrind::WorkItem& leader = *warp.items[static_cast<size_t>(std::countr_zero(lanes))];
    for (uint64_t length = 1;; ++site, ++length) {
      const Listing::Entry& entry = listing_.entries[site];
      if (entry.begins_body_of) {
        const uint32_t loop = *entry.begins_body_of;
        const bool is_entry =
            listing_.numbers.lookup(&leader.getPreviousBlock()->back()) < listing_.loops[loop].first;
        if (skipper(warp, loop).begin_iteration(warp.items, lanes, is_entry, warp.trace.steps))
          is_faithful_ = false;
      }
      run_step(warp, site, lanes);
      if (entry.instruction->isTerminator() || leader.getState() != oclgrind::WorkItem::READY)
        return length * static_cast<uint64_t>(std::popcount(lanes));
    }
  }

  Skipper& skipper(Warp& warp, uint32_t loop) {
    std::optional<Skipper>& made = warp.skippers[loop];
    return made ? *made : made.emplace(listing_.loops[loop], warp.items.size(), enough_[loop]);
  }

  // Runs one instruction on the active lanes, and records the step and its memory requests.
  void run_step(Warp& warp, uint32_t site, uint64_t lanes) {
    const Listing::Entry& entry = listing_.entries[site];
    const Listing::Role& role = entry.role;
    const size_t first_request = warp.trace.requests.size();
    warp.trace.steps.push_back({site, lanes, 1});
    for (uint64_t rest = lanes; rest != 0; rest &= rest - 1) {
      const auto lane = static_cast<size_t>(std::countr_zero(rest));
      oclgrind::WorkItem& item = *warp.items[lane];
      machine_.step(item, entry.is_atomic);
      if (role.kind == Listing::Role::Kind::kCounter)
        skipper(warp, role.loop).note_counter(lane, role.index, machine_.result());
      if (role.kind == Listing::Role::Kind::kTest) skipper(warp, role.loop).note_test(lane, role.index, item);
      for (const Touch& touch : machine_.touches()) {
        if (touch.is_stray && is_faithful_) throw machine_.stray(touch, *entry.instruction);
        record(warp.trace, first_request, touch, lane, warp.items.size());
      }
    }
  }

  // Returns the address space of an access. Oclgrind keeps constants in global memory, so only the
  // instruction tells the two apart.
  [[nodiscard]] Region region_of(const Touch& touch, uint32_t site) const {
    if (touch.region != Region::kGlobal) return touch.region;
    const auto is_constant = [](const llvm::Value* operand) {
      return operand->getType()->isPointerTy() &&
             static_cast<Region>(operand->getType()->getPointerAddressSpace()) == Region::kConstant;
    };
    const bool reads_constant =
        touch.transfer == Transfer::kLoad &&
        llvm::any_of(listing_.entries[site].instruction->operand_values(), is_constant);
    return reads_constant || touch.buffer == Touch::kNoBuffer ? Region::kConstant : Region::kGlobal;
  }

  // Adds a lane's access to a matching request, at `first_request` or later, in which the lane is still idle.
  // Starts a new request if there is none. An out-of-bounds access is not recorded.
  void record(WarpTrace& trace, size_t first_request, const Touch& touch, size_t lane, size_t lanes) const {
    if (touch.is_stray) return;
    const Region region = region_of(touch, trace.steps.back().site);
    auto request = std::find_if(trace.requests.begin() + static_cast<ptrdiff_t>(first_request),
                                trace.requests.end(), [&](const Request& each) {
                                  return each.region == region && each.transfer == touch.transfer &&
                                         each.buffer == touch.buffer && each.bytes == touch.bytes &&
                                         each.addresses[lane] == Request::kIdle;
                                });
    if (request == trace.requests.end()) {
      request = trace.requests.insert(
          request, {static_cast<uint32_t>(trace.steps.size() - 1), region, touch.transfer,
                    static_cast<uint32_t>(touch.bytes), touch.buffer, std::vector(lanes, Request::kIdle)});
    }
    request->addresses[lane] = touch.offset();
  }

  // Records the asynchronous copies of the latest barrier. Each element is a load and a store, and
  // consecutive elements go to consecutive lanes.
  void record_copies(WarpTrace& trace) const {
    size_t first_request = 0;
    for (size_t at = 0; at < machine_.touches().size(); ++at) {
      if (at % (2 * warp_) == 0) first_request = trace.requests.size();
      record(trace, first_request, machine_.touches()[at], at / 2 % warp_, warp_);
    }
  }

  Machine& machine_;
  const Listing& listing_;
  size_t warp_;
  bool is_faithful_;  // whether every value so far is what a real launch would compute
  std::vector<std::optional<size_t>> enough_;  // by loop: the iterations to run before skipping
};

}  // namespace

std::unique_ptr<Tracer> make_tracer(Machine& machine, const Listing& listing, size_t warp,
                                    bool has_real_inputs) {
  return std::make_unique<WarpTracer>(machine, listing, warp, has_real_inputs);
}

}  // namespace tunefarm::sim

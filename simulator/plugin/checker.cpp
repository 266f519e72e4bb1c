#include "simulator/plugin/checker.h"

#include <algorithm>
#include <optional>

namespace tunefarm::sim {
namespace {

// A data race detector with shadow memory. It finds two accesses to a byte, by different items, that no
// barrier orders and of which one writes. Atomics do not race with each other, nor do stores of the same
// value. Each group and each barrier starts a new epoch.
class Races {
 public:
  void begin_group() { group_began_ = ++epoch_; }
  void pass_barrier() { ++epoch_; }
  void forget() { shadows_.clear(); }

  // Records an access, and returns the site of an earlier access that it races with, if any. A load that
  // `peeks` is meant to see what atomics write, so it does not race with them.
  std::optional<uint32_t> note(const Touch& touch, uint16_t item, uint32_t site, bool peeks) {
    std::vector<Byte>& shadow = shadows_[touch.memory->extractBuffer(touch.address)];
    shadow.resize(touch.memory->getBuffer(touch.address)->size);
    const bool is_load = touch.transfer == Transfer::kLoad;
    const bool is_atomic = touch.transfer == Transfer::kAtomic;
    for (Byte& byte : std::span(shadow).subspan(touch.offset(), touch.bytes)) {
      if (!touch.keeps_value && is_unordered(byte.store, item)) return byte.store.site;
      if (!is_load && !(is_atomic && byte.load.peeks) && is_unordered(byte.load, item)) return byte.load.site;
      if (!is_atomic && !peeks && is_unordered(byte.atomic, item)) return byte.atomic.site;
      remember(is_load ? byte.load : (is_atomic ? byte.atomic : byte.store), {site, epoch_, item, peeks});
    }
    return std::nullopt;
  }

 private:
  static constexpr uint16_t kSeveral = UINT16_MAX;  // as an item: more than one item made the access
  struct Access {
    uint32_t site = 0;
    uint32_t epoch = 0;
    uint16_t item = 0;
    bool peeks = false;
  };
  struct Byte {
    Access load;
    Access store;
    Access atomic;
  };

  [[nodiscard]] bool is_of_earlier_group(const Access& access) const {
    return access.epoch > 0 && access.epoch < group_began_;
  }
  // Returns true if nothing orders `access` before the current access by `item`. Groups are never ordered.
  [[nodiscard]] bool is_unordered(const Access& access, uint16_t item) const {
    return is_of_earlier_group(access) || (access.epoch == epoch_ && access.item != item);
  }
  // Replaces the recorded access if a barrier has ordered it, and otherwise merges the new access into it.
  void remember(Access& latest, const Access& now) const {
    if (latest.epoch < epoch_ && !is_of_earlier_group(latest)) {
      latest = now;
      return;
    }
    if (latest.item != now.item) latest.item = kSeveral;
    latest.peeks = latest.peeks && now.peeks;
  }

  llvm::SmallDenseMap<size_t, std::vector<Byte>, 16> shadows_;
  uint32_t epoch_ = 0;
  uint32_t group_began_ = 0;
};

// Runs every item of a launch, one at a time between barriers, and checks each memory access.
class Checker {
 public:
  Checker(Machine& machine, const Listing& listing, uint64_t limit, bool heeds_races)
      : machine_(machine), listing_(listing), limit_(limit), heeds_races_(heeds_races) {}

  // Runs the groups in order. It gives up early if their mean cost so far predicts that the limit is too low.
  uint64_t run() {
    constexpr uint64_t kTellingShare = 16;
    const size_t groups = volume_of(machine_.call().groups);
    for (size_t group = 0; group < groups; ++group) {
      run_group(group);
      const bool can_tell = group > 0 && instructions_ > limit_ / kTellingShare;
      if (can_tell && instructions_ / (group + 1) > limit_ / groups) give_up(limit_, 0);
    }
    return instructions_;
  }

 private:
  [[noreturn]] static void give_up(uint64_t limit, uint64_t of_one_item) {
    throw Fault(Fault::Kind::kTooLong,
                "it takes over " + std::to_string(limit) + " instructions to interpret", of_one_item);
  }

  // Fills local memory with 0xff, because Oclgrind's zeros would hide a read of uninitialized memory.
  static void poison(oclgrind::Memory& local) {
    const size_t next_buffer = local.extractOffset(SIZE_MAX) + 1;
    for (size_t address = next_buffer; local.getBuffer(address) != nullptr; address += next_buffer)
      std::fill_n(local.getBuffer(address)->data, local.getBuffer(address)->size, UINT8_MAX);
  }

  // Runs all items of a group from one barrier to the next, until they finish.
  void run_group(size_t number) {
    // A group has its own limit, because Oclgrind keeps all of a group's results in memory until the group
    // ends.
    constexpr uint64_t kMaxOfAGroup = 32'000'000;
    limit_of_group_ = std::min(limit_, instructions_ + kMaxOfAGroup);
    const std::unique_ptr<oclgrind::WorkGroup> group = machine_.group(number, false);
    const std::vector<oclgrind::WorkItem*> items = items_of(*group, volume_of(machine_.call().items));
    poison(*group->getLocalMemory());
    local_.forget();
    local_.begin_group();
    global_.begin_group();

    for (;;) {
      for (size_t item = 0; item < items.size(); ++item)
        run_to_barrier(*items[item], static_cast<uint16_t>(item));
      if (!group->hasBarrier()) return;

      const llvm::Instruction& barrier = *group->getCurrentBarrier();
      machine_.pass_barrier(*group);
      check_complaint(barrier);
      for (const Touch& copied : machine_.touches()) {
        if (copied.is_stray) throw machine_.stray(copied, barrier);
      }
      if ((machine_.fences() & CLK_LOCAL_MEM_FENCE) != 0) local_.pass_barrier();
      if ((machine_.fences() & CLK_GLOBAL_MEM_FENCE) != 0) global_.pass_barrier();
    }
  }

  void run_to_barrier(oclgrind::WorkItem& item, uint16_t id) {
    const uint64_t began = instructions_;
    while (item.getState() == oclgrind::WorkItem::READY) {
      const llvm::Instruction& instruction = *item.getCurrentInstruction();
      if (++instructions_ > limit_of_group_) give_up(limit_of_group_, instructions_ - began);
      machine_.step(item, llvm::isa<llvm::CallInst>(instruction) &&
                              listing_.entries[listing_.numbers.lookup(&instruction)].is_atomic);
      for (const Touch& touch : machine_.touches()) check(touch, id, instruction);
      check_complaint(instruction);
    }
  }

  void check_complaint(const llvm::Instruction& instruction) const {
    if (!machine_.complaint().empty())
      throw Fault(Fault::Kind::kMisuse, machine_.complaint() + " at " + place_of(instruction));
  }

  // Throws a Fault if an access is out of bounds, changes a read-only buffer, or races with another.
  void check(const Touch& touch, uint16_t item, const llvm::Instruction& instruction) {
    if (touch.is_stray) throw machine_.stray(touch, instruction);
    const auto misuse = [&](const std::string& how) {
      return Fault(Fault::Kind::kMisuse, machine_.describe(touch) + " at " + place_of(instruction) + how);
    };
    const bool is_local = touch.region == Region::kLocal;
    if (!is_local &&
        (touch.buffer == Touch::kNoBuffer || machine_.call().buffers[touch.buffer].is_read_only)) {
      if (touch.buffer != Touch::kNoBuffer && touch.transfer != Transfer::kLoad && !touch.keeps_value)
        throw misuse(", but the buffer is read-only");
    } else if (heeds_races_) {
      const uint32_t site = listing_.numbers.lookup(&instruction);
      if (const auto other =
              (is_local ? local_ : global_).note(touch, item, site, listing_.entries[site].peeks))
        throw misuse(", in a race with another item at " + place_of(*listing_.entries[*other].instruction));
    }
  }

  Machine& machine_;
  const Listing& listing_;
  uint64_t limit_;
  bool heeds_races_;
  uint64_t instructions_ = 0;
  uint64_t limit_of_group_ = 0;
  Races local_;
  Races global_;
};

}  // namespace

uint64_t run_checked(Machine& machine, const Listing& listing, uint64_t limit, bool heeds_races) {
  return Checker(machine, listing, limit, heeds_races).run();
}

}  // namespace tunefarm::sim

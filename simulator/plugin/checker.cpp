#include "simulator/plugin/checker.h"

#include <algorithm>
#include <optional>

#include "simulator/plugin/unset_values.h"

namespace tunefarm::sim {
namespace {

// A data race detector with shadow memory. It finds two accesses to a byte, by different items, that no
// barrier orders and of which one writes. Atomics do not race with each other, nor do stores of the same
// value. Each group and each barrier starts a new epoch.
class Races {
 public:
  void begin_group() { group_began_ = ++epoch_; }
  void pass_barrier() { ++epoch_; }
  void forget() { pages_.clear(); }

  // Records an access, and returns the site of an earlier access that it races with, if any. A load that
  // `peeks` is meant to see what atomics write, so it does not race with them.
  std::optional<uint32_t> note(const Touch& touch, uint16_t item, uint32_t site, bool peeks) {
    const bool is_load = touch.transfer == Transfer::kLoad;
    const bool is_atomic = touch.transfer == Transfer::kAtomic;
    Page* page = nullptr;
    for (size_t address = touch.address; address < touch.address + touch.bytes; ++address) {
      if (page == nullptr || address % kPageBytes == 0) page = &page_of(address);
      Byte& byte = (*page)[address % kPageBytes];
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
  // Shadow memory is made a page at a time, as a few groups touch little of a large buffer.
  static constexpr size_t kPageBytes = 64;
  using Page = std::array<Byte, kPageBytes>;

  Page& page_of(size_t address) {
    std::unique_ptr<Page>& page = pages_[address / kPageBytes];
    if (!page) page = std::make_unique<Page>();
    return *page;
  }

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

  llvm::DenseMap<size_t, std::unique_ptr<Page>> pages_;
  uint32_t epoch_ = 0;
  uint32_t group_began_ = 0;
};

// Returns the numbers of the groups in which mistakes show first: the last, the first, its neighbours and the
// other corners.
std::vector<size_t> telling_groups(const Extent& groups) {
  const Extent strides{1, groups[0], groups[0] * groups[1]};
  std::vector<size_t> numbers{volume_of(groups) - 1};
  const auto add = [&](size_t number) {
    if (std::ranges::count(numbers, number) == 0) numbers.push_back(number);
  };
  add(0);
  for (size_t axis = 0; axis < groups.size(); ++axis) add(groups[axis] > 1 ? strides[axis] : 0);
  for (size_t axis = 0; axis < groups.size(); ++axis) add((groups[axis] - 1) * strides[axis]);
  return numbers;
}

// Returns the hazard that one of Oclgrind's own complaints stands for, if any does.
std::optional<Hazard> hazard_of_complaint(const std::string& complaint) {
  if (complaint.find("divergence") != std::string::npos) return Hazard::kRace;
  if (complaint.find("not aligned") != std::string::npos) return Hazard::kOutOfBounds;
  return std::nullopt;
}

// Runs the items of a launch, one at a time between barriers, and checks each memory access.
class Checker {
 public:
  Checker(Machine& machine, const Listing& listing, const Checks& checks)
      : machine_(machine), listing_(listing), checks_(checks), groups_(volume_of(machine.call().groups)) {}

  // Runs the groups in order. It gives up early if their mean cost so far predicts that the limit is too low.
  Interpreted run_whole() {
    constexpr uint64_t kTellingShare = 16;
    const uint64_t limit = checks_.limit;
    for (size_t group = 0; group < groups_; ++group) {
      run_group(group);
      const bool can_tell = group > 0 && instructions_ > limit / kTellingShare;
      if (can_tell && instructions_ / (group + 1) > limit / groups_) give_up(limit, 0);
    }
    return {instructions_, groups_};
  }

  // Runs the telling groups and then the others, for as long as their mean cost leaves room for one more.
  Interpreted run_excerpt(const Checks::Excerpt& excerpt) {
    size_t done = 0;
    const auto run_if_affordable = [&](size_t group) {
      const uint64_t budget = done < excerpt.min_groups ? checks_.limit / 4 : excerpt.instructions;
      if (done > 0 && instructions_ + instructions_ / done > budget) return false;
      run_group(group);
      ++done;
      return true;
    };
    const std::vector<size_t> telling = telling_groups(machine_.call().groups);
    bool goes_on = std::ranges::all_of(telling, run_if_affordable);
    for (size_t group = 0; goes_on && group < groups_; ++group)
      goes_on = std::ranges::count(telling, group) > 0 || run_if_affordable(group);
    return {instructions_, done};
  }

 private:
  [[nodiscard]] bool heeds(Hazard hazard) const { return !checks_.ignored.contains(hazard); }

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
    limit_of_group_ = std::min(checks_.limit, instructions_ + kMaxOfAGroup);
    const std::unique_ptr<oclgrind::WorkGroup> group = machine_.group(number, false);
    const std::vector<oclgrind::WorkItem*> items = items_of(*group, volume_of(machine_.call().items));
    if (heeds(Hazard::kUninitialized)) poison(*group->getLocalMemory());
    unset_.begin_group(items.size());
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
      check_copies(barrier);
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
      if (heeds_unset_) check_leak(unset_.follow(item, id, instruction, machine_.touches()), instruction);
    }
  }

  // Checks the asynchronous copies that a barrier has performed.
  void check_copies(const llvm::Instruction& barrier) {
    for (const Touch& copied : machine_.touches()) {
      if (copied.is_stray && heeds(Hazard::kOutOfBounds)) throw machine_.stray(copied, barrier);
    }
    if (heeds_unset_) check_leak(unset_.follow_copies(barrier, machine_.touches()), barrier);
  }

  void check_leak(const std::optional<UnsetValues::Leak>& leak, const llvm::Instruction& instruction) const {
    if (!leak) return;
    throw Fault(Hazard::kUninitialized, machine_.describe(*leak->store) + " at " + place_of(instruction) +
                                            ", depending on unset local memory that is read at " +
                                            place_of(*leak->read));
  }

  void check_complaint(const llvm::Instruction& instruction) {
    const std::optional<std::string> complaint = machine_.take_complaint();
    if (!complaint) return;
    const std::string cause = *complaint + " at " + place_of(instruction);
    const std::optional<Hazard> hazard = hazard_of_complaint(*complaint);
    if (!hazard) throw Fault(Fault::Kind::kMisuse, cause);
    if (heeds(*hazard)) throw Fault(*hazard, cause);
  }

  // Throws a Fault if an access is out of bounds, changes a read-only buffer, or races with another.
  void check(const Touch& touch, uint16_t item, const llvm::Instruction& instruction) {
    if (touch.is_stray && heeds(Hazard::kOutOfBounds)) throw machine_.stray(touch, instruction);
    if (touch.is_stray) return;
    const auto access = [&] { return machine_.describe(touch) + " at " + place_of(instruction); };
    const bool is_local = touch.region == Region::kLocal;
    if (!is_local &&
        (touch.buffer == Touch::kNoBuffer || machine_.call().buffers[touch.buffer].is_read_only)) {
      if (touch.buffer != Touch::kNoBuffer && touch.transfer != Transfer::kLoad && !touch.keeps_value)
        throw Fault(Fault::Kind::kMisuse, access() + ", but the buffer is read-only");
    } else if (heeds_races_) {
      const uint32_t site = listing_.numbers.lookup(&instruction);
      if (const auto other =
              (is_local ? local_ : global_).note(touch, item, site, listing_.entries[site].peeks))
        throw Fault(Hazard::kRace, access() + ", in a race with another item at " +
                                       place_of(*listing_.entries[*other].instruction));
    }
  }

  Machine& machine_;
  const Listing& listing_;
  const Checks& checks_;
  size_t groups_;
  bool heeds_races_ = heeds(Hazard::kRace);
  bool heeds_unset_ = heeds(Hazard::kUninitialized);
  uint64_t instructions_ = 0;
  uint64_t limit_of_group_ = 0;
  Races local_;
  Races global_;
  UnsetValues unset_;
};

}  // namespace

Interpreted run_checked(Machine& machine, const Listing& listing, const Checks& checks) {
  Checker checker(machine, listing, checks);
  return checks.excerpt ? checker.run_excerpt(*checks.excerpt) : checker.run_whole();
}

}  // namespace tunefarm::sim

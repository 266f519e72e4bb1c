#pragma once

#include "simulator/plugin/machine.h"

namespace tunefarm::sim {

// Follows what a work-group reads from local memory that it has not set, through registers and arrays, to
// find where that affects global memory. The read alone is no mistake, as the items beyond the edge of a tile
// often compute with its padding and store nothing.
class UnsetValues {
 public:
  // A store to global memory that depends on unset memory.
  struct Leak {
    const Touch* store;
    const llvm::Instruction* read;
  };

  void begin_group(size_t items);
  // Follows the instruction that the item with this `id` has just run, with its accesses.
  std::optional<Leak> follow(const oclgrind::WorkItem& work_item, size_t id,
                             const llvm::Instruction& instruction, std::span<const Touch> touches);
  // Follows the asynchronous copies of a barrier, each of which is a load and then a store.
  std::optional<Leak> follow_copies(const llvm::Instruction& barrier, std::span<const Touch> touches);

 private:
  // Says which lanes of a value are unset. A byte has one lane.
  struct Mark {
    uint64_t lanes = 0;
    const llvm::Instruction* read = nullptr;  // the load that they came from, once there has been one

    void add(uint64_t more_lanes, const llvm::Instruction* their_read);
  };
  using Shadows = llvm::SmallDenseMap<size_t, std::vector<Mark>, 4>;  // the bytes' marks, by buffer
  struct Item {
    bool has_read_any = false;
    llvm::DenseMap<const llvm::Value*, Mark> values;
    std::vector<std::pair<const llvm::Value*, Mark>> phis;  // those of a block take effect together
    Shadows private_bytes;
    Mark steering;  // of a branch that it took on an unset value, on which all its later stores depend

    void set(const llvm::Value* value, const Mark& mark);
  };

  static Mark of_operands(const Item& item, const oclgrind::WorkItem& work_item,
                          const llvm::Instruction& instruction);
  static Mark of_rearranged(const Item& item, const oclgrind::WorkItem& work_item,
                            const llvm::Instruction& instruction);
  std::span<Mark> bytes_of(Item& item, const Touch& touch);
  Mark load(Item& item, const Touch& touch, const llvm::Instruction& instruction);
  std::optional<Leak> store(Item& item, const Touch& touch, const llvm::Instruction& instruction,
                            const Mark& value);
  std::optional<Leak> copy(Item& item, const Touch& from, const Touch& to,
                           const llvm::Instruction& instruction);

  std::vector<Item> items_;
  Shadows local_bytes_;
};

}  // namespace tunefarm::sim

#include "simulator/plugin/listing.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <numeric>

#include "simulator/plugin/costs.h"

namespace tunefarm::sim {
namespace {

using Blocks = std::vector<const llvm::BasicBlock*>;

// Appends the blocks of `loop`, or of the whole function if it is null, in `order`. The blocks of each nested
// loop are kept together, at the position of its header.
void list_blocks(const Blocks& order, const llvm::LoopInfo& loops, const llvm::Loop* loop, Blocks& listed) {
  for (const llvm::BasicBlock* block : order) {
    const llvm::Loop* own = loops.getLoopFor(block);
    if (own == loop) {
      listed.push_back(block);
    } else if (own != nullptr && own->getParentLoop() == loop && own->getHeader() == block) {
      list_blocks(order, loops, own, listed);
    }
  }
}

// Induction variable analysis for one loop: finds the values that may change by the same amount in each
// iteration. The Skipper checks at run time that they do.
class Counting {
 public:
  explicit Counting(const llvm::Loop& loop) : loop_(loop) {}

  // Returns true if the value is fixed, or a linear function of counters. Records the counters that it finds.
  bool is_linear(const llvm::Value* value) {
    if (is_fixed(value)) return true;
    if (!value->getType()->isIntOrPtrTy()) return false;
    const auto* instruction = llvm::cast<llvm::Instruction>(value);
    const auto is_linear_operand = [&](const llvm::Use& operand) { return is_linear(operand); };
    switch (instruction->getOpcode()) {
      case llvm::Instruction::PHI:
        return instruction->getParent() == loop_.getHeader() && is_counter(instruction, [&] {
                 return std::ranges::all_of(instruction->operands(), is_linear_operand);
               });
      case llvm::Instruction::Load:
        return is_counting_variable(llvm::dyn_cast<llvm::AllocaInst>(instruction->getOperand(0)));
      case llvm::Instruction::Mul:
      case llvm::Instruction::Shl:
        return std::ranges::any_of(instruction->operands(),
                                   [&](const llvm::Use& each) { return is_fixed(each); }) &&
               std::ranges::all_of(instruction->operands(), is_linear_operand);
      case llvm::Instruction::Add:
      case llvm::Instruction::Sub:
      case llvm::Instruction::GetElementPtr:
        return std::ranges::all_of(instruction->operands(), is_linear_operand);
      default:
        return instruction->isCast() && is_linear(instruction->getOperand(0));
    }
  }

  // Adds the comparisons in an exit condition to `tests`. Returns false if a part of the condition is neither
  // fixed nor a comparison of linear values.
  bool add_tests(const llvm::Value* condition, std::vector<const llvm::ICmpInst*>& tests) {
    if (is_fixed(condition)) return true;
    if (const auto* test = llvm::dyn_cast<llvm::ICmpInst>(condition)) {
      if (std::ranges::count(tests, test) == 0) tests.push_back(test);
      return is_linear(test->getOperand(0)) && is_linear(test->getOperand(1));
    }
    const auto* join = llvm::cast<llvm::Instruction>(condition);
    return (join->isBitwiseLogicOp() || llvm::isa<llvm::SelectInst>(join)) &&
           std::ranges::all_of(join->operands(),
                               [&](const llvm::Use& part) { return add_tests(part, tests); });
  }

  // Adds to `periods` the remainders and bit masks of linear values that are within `depth` instructions of a
  // branch condition.
  void add_periods(const llvm::Value* condition, std::vector<const llvm::Instruction*>& periods,
                   int depth = 4) {
    const auto* part = llvm::dyn_cast<llvm::Instruction>(condition);
    if (depth == 0 || part == nullptr || is_fixed(part) || llvm::isa<llvm::PHINode>(part)) return;
    const unsigned code = part->getOpcode();
    const bool wraps =
        code == llvm::Instruction::URem || code == llvm::Instruction::SRem || code == llvm::Instruction::And;
    if (wraps && loop_.isLoopInvariant(part->getOperand(1)) && is_linear(part->getOperand(0)))
      return periods.push_back(part);
    for (const llvm::Value* operand : part->operand_values()) add_periods(operand, periods, depth - 1);
  }

  [[nodiscard]] const std::vector<const llvm::Instruction*>& counters() const { return counters_; }

 private:
  // Returns true if the value is taken to be loop-invariant. That includes a bound that is reloaded in every
  // iteration, unless it is in private memory.
  bool is_fixed(const llvm::Value* value) {
    if (loop_.isLoopInvariant(value)) return true;
    if (const auto known = fixed_.find(value); known != fixed_.end()) return known->second;
    const auto* instruction = llvm::cast<llvm::Instruction>(value);
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction);
    const bool is =
        !llvm::isa<llvm::PHINode>(instruction) && !instruction->mayWriteToMemory() &&
        (load == nullptr || load->getPointerAddressSpace() != 0) &&
        std::ranges::all_of(instruction->operands(), [&](const llvm::Use& each) { return is_fixed(each); });
    return fixed_[value] = is;
  }

  // Returns whether `passes` accepts the candidate as a counter, and caches the verdict. During the check the
  // candidate is assumed to be one, because its next value depends on itself.
  template <class Examination>
  bool is_counter(const llvm::Instruction* candidate, const Examination& passes) {
    if (const auto [known, is_new] = verdicts_.try_emplace(candidate, true); !is_new) return known->second;
    const bool is = passes();
    if (is) counters_.push_back(candidate);
    return verdicts_[candidate] = is;
  }

  // Returns true for a private variable from outside the loop to which the loop stores only linear values.
  bool is_counting_variable(const llvm::AllocaInst* variable) {
    return variable != nullptr && !loop_.contains(variable) && is_counter(variable, [&] {
             return std::all_of(variable->user_begin(), variable->user_end(), [&](const llvm::User* user) {
               const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
               return store == nullptr || !loop_.contains(store) || is_linear(store->getValueOperand());
             });
           });
  }

  const llvm::Loop& loop_;
  llvm::DenseMap<const llvm::Value*, bool> fixed_;
  llvm::DenseMap<const llvm::Value*, bool> verdicts_;
  std::vector<const llvm::Instruction*> counters_;
};

// Returns one more than the number of the loop's last instruction.
uint32_t end_of(const llvm::Loop& loop, const Listing& listing) {
  uint32_t end = 0;
  for (const llvm::BasicBlock* block : loop.blocks())
    end = std::max(end, listing.numbers.lookup(&block->back()) + 1);
  return end;
}

// Adds the loop to the listing if all its exits depend only on counters, and marks its counters and tests.
void add_if_counted(const llvm::Loop& loop, Listing& listing) {
  const llvm::BasicBlock& header = *loop.getHeader();
  Listing::CountedLoop counted{listing.numbers.lookup(&header.front()),
                               listing.numbers.lookup(header.getFirstNonPHI()), end_of(loop, listing)};
  Counting counting(loop);
  for (const llvm::BasicBlock* block : loop.blocks()) {
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&block->back());
    if (loop.isLoopExiting(block) &&
        (branch == nullptr || !counting.add_tests(branch->getCondition(), counted.tests)))
      return;
  }

  // Counters that no exit tests must be found too, since skipping has to advance them.
  for (const llvm::PHINode& node : header.phis()) counting.is_linear(&node);
  for (const llvm::BasicBlock* block : loop.blocks()) {
    if (block->back().getNumSuccessors() > 1)
      counting.add_periods(block->back().getOperand(0), counted.periods);
  }
  counted.counters = counting.counters();

  const auto number = static_cast<uint32_t>(listing.loops.size());
  const auto assign = [&](const auto& instructions, Listing::Role::Kind kind) {
    for (uint32_t index = 0; index < instructions.size(); ++index) {
      if (!llvm::isa<llvm::AllocaInst>(instructions[index]))
        listing.entries[listing.numbers.lookup(instructions[index])].role = {kind, number, index};
    }
  };
  assign(counted.counters, Listing::Role::Kind::kCounter);
  assign(counted.tests, Listing::Role::Kind::kTest);
  listing.entries[counted.body].begins_body_of = static_cast<uint32_t>(number);
  listing.loops.push_back(std::move(counted));
}

// Returns the 32-bit registers that a value occupies. Computed addresses and indices take none, because a
// compiler that is short of registers rematerializes them.
int registers_for(const llvm::Instruction& value) {
  const llvm::Type& type = *value.getType();
  const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&value);
  if (shuffle != nullptr && shuffle->isZeroEltSplat()) return 1;
  if (type.isIntOrPtrTy() && !llvm::isa<llvm::PHINode>(value) && !value.mayReadFromMemory()) return 0;
  return type.isPointerTy() ? 2 : static_cast<int>((type.getPrimitiveSizeInBits().getFixedSize() + 31) / 32);
}

// Estimates register pressure by a sweep over live intervals: the maximum that is live at once, plus a fixed
// number for addresses. A value that is defined outside a loop and used in it is live until the loop ends.
size_t estimate_registers(const Listing& listing, const llvm::LoopInfo& loops) {
  constexpr int kForAddresses = 10;
  llvm::DenseMap<const llvm::Loop*, uint32_t> ends;
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) ends[loop] = end_of(*loop, listing);

  std::vector<int> changes(listing.entries.size() + 1);
  for (uint32_t number = 0; number < listing.entries.size(); ++number) {
    const llvm::Instruction& value = *listing.entries[number].instruction;
    uint32_t last = number;
    for (const llvm::Use& use : value.uses()) {
      const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (const auto* node = llvm::dyn_cast<llvm::PHINode>(user)) user = &node->getIncomingBlock(use)->back();
      last = std::max(last, listing.numbers.lookup(user));
      for (const llvm::Loop* loop = loops.getLoopFor(user->getParent());
           loop != nullptr && !loop->contains(&value); loop = loop->getParentLoop())
        last = std::max(last, ends[loop]);
    }
    changes[number] += registers_for(value);
    changes[last] -= registers_for(value);
  }

  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  const int registers = kForAddresses + std::ranges::max(changes);
  return static_cast<size_t>(registers);
}

// Returns true if the pointer, or a cast of it, is passed to a compare-and-swap.
bool is_swapped(const llvm::Value& pointer) {
  return llvm::any_of(pointer.users(), [](const llvm::User* user) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
    return instruction != nullptr && (calls_name_ending_in(*instruction, "cmpxchg") ||
                                      (instruction->isCast() && is_swapped(*instruction)));
  });
}

// Returns true for a load that is volatile, or that reads the target of a compare-and-swap.
bool peeks(const llvm::Instruction& instruction) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load == nullptr || load->isVolatile()) return load != nullptr;
  const llvm::Value* pointer = load->getPointerOperand();
  while (const auto* cast = llvm::dyn_cast<llvm::BitCastInst>(pointer)) pointer = cast->getOperand(0);
  return is_swapped(*pointer);
}

bool is_used_in(const llvm::Function& kernel, const llvm::Value& value) {
  return std::any_of(value.user_begin(), value.user_end(), [&](const llvm::User* user) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
    if (instruction == nullptr) return is_used_in(kernel, *user);
    // Oclgrind makes instructions for constant expressions, and those belong to no block.
    return instruction->getParent() != nullptr && instruction->getFunction() == &kernel;
  });
}

}  // namespace

std::string place_of(const llvm::Instruction& instruction) {
  const llvm::DILocation* location = instruction.getDebugLoc();
  if (location == nullptr || location->getLine() == 0) return "an unknown line";
  return "line " + std::to_string(location->getLine()) + " of " + location->getFilename().str();
}

Listing::Listing(const llvm::Function& kernel) {
  // The instructions are numbered in reverse postorder, with each loop kept contiguous.
  const llvm::LoopInfo all_loops{llvm::DominatorTree(const_cast<llvm::Function&>(kernel))};
  const llvm::ReversePostOrderTraversal<const llvm::Function*> order(&kernel);
  Blocks blocks;
  list_blocks({order.begin(), order.end()}, all_loops, nullptr, blocks);
  for (const llvm::BasicBlock* block : blocks) {
    for (const llvm::Instruction& instruction : *block) {
      numbers[&instruction] = static_cast<uint32_t>(entries.size());
      entries.push_back({&instruction, is_atomic(instruction), peeks(instruction)});
    }
  }

  for (const Entry& entry : entries) {
    Site& site = code.sites.emplace_back(cost_of(*entry.instruction));
    for (const llvm::Value* operand : entry.instruction->operand_values()) {
      if (const auto input = numbers.find(operand); input != numbers.end())
        site.inputs.push_back(input->second);
    }
    site.is_atomic = entry.is_atomic;
    if (site.pipe == Pipe::kMemory || site.pipe == Pipe::kBranch || site.pipe == Pipe::kBarrier)
      site.place = place_of(*entry.instruction);
  }

  for (const llvm::Loop* loop : all_loops.getLoopsInPreorder()) add_if_counted(*loop, *this);
  code.registers = estimate_registers(*this, all_loops);

  for (const llvm::GlobalVariable& variable : kernel.getParent()->globals()) {
    if (static_cast<Region>(variable.getAddressSpace()) == Region::kLocal && is_used_in(kernel, variable))
      local_bytes += kernel.getParent()->getDataLayout().getTypeAllocSize(variable.getValueType());
  }
}

}  // namespace tunefarm::sim

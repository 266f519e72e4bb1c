#include "simulator/plugin/unset_values.h"

#include <llvm/IR/IntrinsicInst.h>

#include <algorithm>

#include "simulator/plugin/costs.h"

namespace tunefarm::sim {
namespace {

unsigned width_of(const llvm::Value& value) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value.getType());
  return vector != nullptr ? vector->getNumElements() : 1;
}

// Returns the lanes of an instruction's result, or of the value that it stores if it has no result.
unsigned width_of_effect(const llvm::Instruction& instruction) {
  const bool stores = instruction.getType()->isVoidTy() && instruction.getNumOperands() > 0;
  return stores ? width_of(*instruction.getOperand(0)) : width_of(instruction);
}

uint64_t lane_bit(uint64_t lane) { return uint64_t{1} << (lane % 64); }

// Returns the mask of the lanes below `width` that pass the test.
template <class Test>
uint64_t lanes_where(unsigned width, const Test& passes) {
  uint64_t lanes = 0;
  for (unsigned lane = 0; lane < width; ++lane) lanes |= passes(lane) ? lane_bit(lane) : 0;
  return lanes;
}

bool is_choice(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::SelectInst>(instruction) || builtin_called_by(instruction) == "select";
}

// Returns the lanes of the result on which an operand has no effect: a choice passes it over, or the other
// operand of an integer product or a mask decides alone.
uint64_t lanes_without_effect(const oclgrind::WorkItem& item, const llvm::Instruction& instruction,
                              unsigned operand) {
  const unsigned width = width_of(instruction);
  if (is_choice(instruction)) {
    // LLVM's select takes the condition, a value for true and one for false. OpenCL's has the reverse order.
    const bool is_builtin = llvm::isa<llvm::CallInst>(instruction);
    const unsigned condition = is_builtin ? 2 : 0;
    if (operand == condition) return 0;
    const oclgrind::TypedValue test = item.getOperand(instruction.getOperand(condition));
    return lanes_where(width, [&](unsigned lane) {
      const bool holds =
          is_builtin && width > 1 ? test.getSInt(lane) < 0 : test.getUInt(lane % test.num) != 0;
      return holds != (operand == 1);
    });
  }

  const unsigned code = instruction.getOpcode();
  if (code != llvm::Instruction::And && code != llvm::Instruction::Mul && code != llvm::Instruction::Or)
    return 0;
  const oclgrind::TypedValue other = item.getOperand(instruction.getOperand(1 - operand));
  const bool is_boolean = instruction.getType()->isIntOrIntVectorTy(1);
  return lanes_where(width, [&](unsigned lane) {
    if (code != llvm::Instruction::Or) return other.getUInt(lane) == 0;
    return is_boolean ? other.getUInt(lane) != 0 : other.getSInt(lane) == -1;
  });
}

}  // namespace

void UnsetValues::Mark::add(uint64_t more_lanes, const llvm::Instruction* their_read) {
  if (lanes == 0) read = their_read;
  lanes |= more_lanes;
}

void UnsetValues::Item::set(const llvm::Value* value, const Mark& mark) {
  if (mark.lanes == 0) {
    values.erase(value);
  } else {
    values[value] = mark;
  }
}

void UnsetValues::begin_group(size_t items) {
  items_.clear();
  items_.resize(items);
  local_bytes_.clear();
}

// Returns the mark of an instruction that only moves lanes about.
UnsetValues::Mark UnsetValues::of_rearranged(const Item& item, const oclgrind::WorkItem& work_item,
                                             const llvm::Instruction& instruction) {
  const Mark first = item.values.lookup(instruction.getOperand(0));
  const Mark second = item.values.lookup(instruction.getOperand(1));
  Mark result;
  if (const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&instruction)) {
    const unsigned width = width_of(*instruction.getOperand(0));
    for (unsigned lane = 0; lane < width_of(instruction); ++lane) {
      if (shuffle->getMaskValue(lane) < 0) continue;
      const auto from = static_cast<unsigned>(shuffle->getMaskValue(lane));
      const Mark& source = from < width ? first : second;
      if ((source.lanes & lane_bit(from % width)) != 0) result.add(lane_bit(lane), source.read);
    }
    return result;
  }

  const llvm::Value* index = instruction.getOperand(instruction.getNumOperands() - 1);
  const uint64_t chosen = lane_bit(work_item.getOperand(index).getUInt());
  if (llvm::isa<llvm::ExtractElementInst>(instruction)) {
    result.add((first.lanes & chosen) != 0 ? 1 : 0, first.read);
  } else {
    result.add(first.lanes & ~chosen, first.read);
    result.add(second.lanes != 0 ? chosen : 0, second.read);
  }
  return result;
}

// Returns what an instruction's result, or the value that it stores, takes from its operands.
UnsetValues::Mark UnsetValues::of_operands(const Item& item, const oclgrind::WorkItem& work_item,
                                           const llvm::Instruction& instruction) {
  if (llvm::isa<llvm::ShuffleVectorInst, llvm::ExtractElementInst, llvm::InsertElementInst>(instruction))
    return of_rearranged(item, work_item, instruction);

  const unsigned width = width_of_effect(instruction);
  const uint64_t all = lanes_where(width, [](unsigned /*lane*/) { return true; });
  Mark result;
  for (const llvm::Use& operand : instruction.operands()) {
    const Mark mark = item.values.lookup(operand);
    if (mark.lanes == 0) continue;
    uint64_t spared = lanes_without_effect(work_item, instruction, operand.getOperandNo());
    // The other operand of a product or a mask decides nothing where it is unset too.
    if (instruction.isBinaryOp())
      spared &= ~item.values.lookup(instruction.getOperand(1 - operand.getOperandNo())).lanes;
    result.add((width_of(*operand) == width ? mark.lanes : all) & ~spared, mark.read);
  }
  return result;
}

// Returns the marks of the bytes that are touched, or none where the memory is not followed. Local memory
// begins unset, and private memory is unset only where such a value was stored.
std::span<UnsetValues::Mark> UnsetValues::bytes_of(Item& item, const Touch& touch) {
  const bool is_local = touch.region == Region::kLocal;
  if (touch.is_stray || !(is_local || (touch.region == Region::kPrivate && item.has_read_any))) return {};
  std::vector<Mark>& shadow =
      (is_local ? local_bytes_ : item.private_bytes)[touch.memory->extractBuffer(touch.address)];
  if (shadow.size() < touch.offset() + touch.bytes)
    shadow.resize(touch.memory->getBuffer(touch.address)->size, {.lanes = is_local ? 1U : 0U});
  return std::span(shadow).subspan(touch.offset(), touch.bytes);
}

UnsetValues::Mark UnsetValues::load(Item& item, const Touch& touch, const llvm::Instruction& instruction) {
  const std::span<Mark> bytes = bytes_of(item, touch);
  Mark result;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at].lanes == 0) continue;
    result.add(lane_bit(at * width_of(instruction) / bytes.size()),
               bytes[at].read != nullptr ? bytes[at].read : &instruction);
    item.has_read_any = true;
  }
  return result;
}

std::optional<UnsetValues::Leak> UnsetValues::store(Item& item, const Touch& touch,
                                                    const llvm::Instruction& instruction, const Mark& value) {
  if (touch.region == Region::kGlobal) {
    const Mark& cause = value.lanes != 0 ? value : item.steering;
    return cause.lanes != 0 ? std::optional(Leak{&touch, cause.read}) : std::nullopt;
  }
  const std::span<Mark> bytes = bytes_of(item, touch);
  if (value.lanes == 0) {
    std::ranges::fill(bytes, Mark());
    return std::nullopt;
  }
  for (size_t at = 0; at < bytes.size(); ++at) {
    const bool is_unset = (value.lanes & lane_bit(at * width_of_effect(instruction) / bytes.size())) != 0;
    bytes[at] = is_unset ? Mark{1, value.read} : Mark();
  }
  return std::nullopt;
}

std::optional<UnsetValues::Leak> UnsetValues::copy(Item& item, const Touch& from, const Touch& to,
                                                   const llvm::Instruction& instruction) {
  const Mark any = load(item, from, instruction);
  if (any.lanes == 0 || to.region == Region::kGlobal) return store(item, to, instruction, any);

  // The marks are copied out first, as a new shadow may move the source's.
  const std::span<Mark> source = bytes_of(item, from);
  const std::vector<Mark> marks(source.begin(), source.end());
  const std::span<Mark> target = bytes_of(item, to);
  for (size_t at = 0; at < std::min(marks.size(), target.size()); ++at)
    target[at] = {marks[at].lanes, any.read};
  return std::nullopt;
}

std::optional<UnsetValues::Leak> UnsetValues::follow(const oclgrind::WorkItem& work_item, size_t id,
                                                     const llvm::Instruction& instruction,
                                                     std::span<const Touch> touches) {
  Item& item = items_[id];
  if (!item.has_read_any && std::ranges::count(touches, Region::kLocal, &Touch::region) == 0)
    return std::nullopt;
  if (const auto* node = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
    item.phis.emplace_back(node,
                           item.values.lookup(node->getIncomingValueForBlock(work_item.getPreviousBlock())));
    return std::nullopt;
  }
  for (const auto& [node, mark] : item.phis) item.set(node, mark);
  item.phis.clear();
  if (llvm::isa<llvm::MemTransferInst>(instruction) && touches.size() == 2)
    return copy(item, touches[0], touches[1], instruction);

  const Mark given = item.has_read_any ? of_operands(item, work_item, instruction) : Mark();
  if (instruction.isTerminator()) item.steering.add(given.lanes, given.read);
  Mark result = given;
  for (const Touch& touch : touches) {
    if (touch.transfer != Transfer::kStore) {
      const Mark loaded = load(item, touch, instruction);
      result.add(loaded.lanes, loaded.read);
    }
    if (touch.transfer == Transfer::kLoad) continue;
    // An atomic keeps something of the old value, unless it is an exchange.
    const bool replaces = touch.transfer == Transfer::kStore || calls_name_ending_in(instruction, "_xchg");
    if (const std::optional<Leak> leak = store(item, touch, instruction, replaces ? given : result))
      return leak;
  }
  if (item.has_read_any) item.set(&instruction, result);
  return std::nullopt;
}

std::optional<UnsetValues::Leak> UnsetValues::follow_copies(const llvm::Instruction& barrier,
                                                            std::span<const Touch> touches) {
  Item group;
  for (size_t at = 0; at + 1 < touches.size(); at += 2) {
    if (const std::optional<Leak> leak = copy(group, touches[at], touches[at + 1], barrier)) return leak;
  }
  return std::nullopt;
}

}  // namespace tunefarm::sim

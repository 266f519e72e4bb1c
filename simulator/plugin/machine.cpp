#include "simulator/plugin/machine.h"

#include <algorithm>

namespace tunefarm::sim {
namespace {

oclgrind::Size3 size3(const Extent& extent) { return {extent[0], extent[1], extent[2]}; }

}  // namespace

oclgrind::Context& Machine::context() {
  static oclgrind::Context* const shared = [] {
    setenv("OCLGRIND_QUICK", "1", 1);  // otherwise Oclgrind lists every group of a launch
    auto* made = new oclgrind::Context();
    // Oclgrind's own checks are removed: they need to know the current item, and take a fifth of the time.
    made->m_plugins.clear();
    return made;
  }();
  return *shared;
}

Machine::Machine(oclgrind::Kernel& kernel, const Call& call, bool undoes)
    : Plugin(&context()), kernel_(kernel), call_(call), undoes_(undoes) {
  for (const Call::Buffer& buffer : call.buffers) {
    addresses_.push_back(context().getGlobalMemory()->createHostBuffer(
        buffer.bytes.size(), buffer.bytes.data(), CL_MEM_USE_HOST_PTR));
  }

  for (unsigned position = 0; position < call.arguments.size(); ++position) {
    Call::Argument argument = call.arguments[position];
    const unsigned qualifier = kernel.getArgumentAddressQualifier(position);
    oclgrind::TypedValue value{static_cast<unsigned>(argument.number), 1, nullptr};
    if (qualifier == CL_KERNEL_ARG_ADDRESS_PRIVATE) {
      value = {static_cast<unsigned>(argument.scalar.size()), 1,
               reinterpret_cast<uint8_t*>(argument.scalar.data())};
    } else if (qualifier != CL_KERNEL_ARG_ADDRESS_LOCAL) {
      value = {sizeof(size_t), 1, reinterpret_cast<uint8_t*>(&addresses_.at(argument.number))};
    }
    kernel.setArgument(position, value);
  }

  context().registerPlugin(this);
}

Machine::~Machine() {
  context().unregisterPlugin(this);
  for (const size_t address : addresses_) context().getGlobalMemory()->deallocateBuffer(address);
  // Stores are undone from the latest to the earliest, so that the original bytes remain.
  std::ranges::reverse(overwritten_);
  for (const auto& [place, bytes] : overwritten_) std::ranges::copy(bytes, place);
}

void Machine::launch(const std::function<void()>& job) {
  job_ = &job;
  Extent all{};
  std::ranges::transform(call_.groups, call_.items, all.begin(), std::multiplies());
  oclgrind::KernelInvocation::run(&context(), &kernel_, call_.dimensions, {0, 0, 0}, size3(all),
                                  size3(call_.items));
  if (thrown_) std::rethrow_exception(thrown_);
  if (job_ != nullptr)
    throw Fault(Fault::Kind::kUnsupported,
                "Oclgrind cannot start it: " + complaint_.value_or("it gives no reason"));
}

// Runs the job in place of the first group, and then aborts the launch. What the job throws is kept for
// launch() to rethrow.
void Machine::workGroupBegin(const oclgrind::WorkGroup* /*first*/) {
  try {
    (*std::exchange(job_, nullptr))();
  } catch (const oclgrind::FatalError& error) {
    thrown_ = std::make_exception_ptr(
        Fault(Fault::Kind::kUnsupported, std::string("Oclgrind cannot run it: ") + error.what()));
  } catch (...) {
    thrown_ = std::current_exception();
  }
  throw oclgrind::FatalError("the only way to end a launch early", "", 0);
}

std::unique_ptr<oclgrind::WorkGroup> Machine::group(size_t number, bool is_first_item_alone) const {
  auto made =
      std::make_unique<oclgrind::WorkGroup>(invocation_, oclgrind::Size3(number, size3(call_.groups)),
                                            size3(is_first_item_alone ? Extent{1, 1, 1} : call_.items));
  made->m_groupSize = size3(call_.items);
  return made;
}

void Machine::step(oclgrind::WorkItem& item, bool is_atomic) {
  touches_.clear();
  if (is_atomic) {
    const llvm::Instruction& call = *item.getCurrentInstruction();
    const llvm::Value* pointer = call.getOperand(0);
    const bool is_local = static_cast<Region>(pointer->getType()->getPointerAddressSpace()) == Region::kLocal;
    note(is_local ? item.getWorkGroup()->getLocalMemory() : context().getGlobalMemory(), Transfer::kAtomic,
         item.getOperand(pointer).getPointer(), call.getType()->getPrimitiveSizeInBits() / 8, nullptr);
  }
  item.step();
  // An out-of-bounds load leaves arbitrary heap contents in its result, so the result is zeroed.
  if (!touches_.empty() && touches_[0].is_stray) std::fill_n(result_.data, result_.size * result_.num, 0);
}

void Machine::pass_barrier(oclgrind::WorkGroup& group) {
  touches_.clear();
  group.clearBarrier();
}

// Appends an access to touches(). With `undoes_`, it also saves the global bytes that are about to be
// overwritten.
void Machine::note(const oclgrind::Memory* memory, Transfer transfer, size_t address, size_t bytes,
                   const uint8_t* stored) {
  // An address holds a buffer's number and an offset. A negative offset borrows from the number, and so looks
  // like a huge offset in the previous buffer.
  const bool is_before = memory->extractOffset(address) > memory->extractOffset(SIZE_MAX) / 2;
  Touch touch{memory, static_cast<Region>(memory->getAddressSpace()), transfer, Touch::kNoBuffer, address,
              bytes,  !memory->isAddressValid(address, bytes),        false};
  if (touch.region == Region::kGlobal) {
    const auto buffer = std::ranges::find(addresses_, memory->extractBuffer(address) + (is_before ? 1 : 0),
                                          [&](size_t start) { return memory->extractBuffer(start); });
    if (buffer != addresses_.end()) touch.buffer = static_cast<uint32_t>(buffer - addresses_.begin());
  }

  if (!touch.is_stray && transfer != Transfer::kLoad && touch.region != Region::kPrivate) {
    char* place = static_cast<char*>(memory->getPointer(address));
    touch.keeps_value = stored != nullptr && std::memcmp(place, stored, bytes) == 0;
    if (undoes_ && touch.region == Region::kGlobal)
      overwritten_.emplace_back(place, std::string(place, bytes));
  }
  touches_.push_back(touch);
}

void Machine::log(oclgrind::MessageType type, const char* message) {
  if (type == oclgrind::ERROR && !complaint_) complaint_.emplace(message, std::strcspn(message, "\n"));
}

std::string Machine::describe(const Touch& touch) const {
  const char* verb = touch.transfer == Transfer::kLoad ? " is read" : " is written";
  if (touch.buffer == Touch::kNoBuffer) {
    constexpr std::array kNames{"private", "global", "constant", "local"};
    return std::string(kNames.at(static_cast<size_t>(touch.region))) + " memory" + verb;
  }
  const Call::Buffer& buffer = call_.buffers[touch.buffer];
  const auto offset = static_cast<int64_t>(touch.address - addresses_[touch.buffer]);
  return buffer.name + "[" + std::to_string(offset / static_cast<int64_t>(buffer.element_bytes)) + "]" + verb;
}

Fault Machine::stray(const Touch& touch, const llvm::Instruction& instruction) const {
  return {Hazard::kOutOfBounds, describe(touch) + " out of bounds at " + place_of(instruction)};
}

std::vector<oclgrind::WorkItem*> items_of(const oclgrind::WorkGroup& group, size_t count) {
  std::vector<oclgrind::WorkItem*> items;
  for (size_t item = 0; item < count; ++item)
    items.push_back(group.getWorkItem({item, group.getGroupSize()}));
  return items;
}

}  // namespace tunefarm::sim

#pragma once

// Oclgrind's headers have no guards, so only this file includes them.
#include <oclgrind/Context.h>
#include <oclgrind/Kernel.h>
#include <oclgrind/KernelInvocation.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>
#include <oclgrind/Program.h>
#include <oclgrind/WorkGroup.h>
#include <oclgrind/WorkItem.h>

#include <exception>
#include <utility>

#include "simulator/interpreter.h"
#include "simulator/plugin/listing.h"

namespace tunefarm::sim {

// One access to memory by the latest instruction.
struct Touch {
  static constexpr uint32_t kNoBuffer = UINT32_MAX;

  const oclgrind::Memory* memory;
  Region region;
  Transfer transfer;
  uint32_t buffer;  // for global memory, an index into Call::buffers; otherwise kNoBuffer
  size_t address;
  size_t bytes;
  bool is_stray;     // out of bounds
  bool keeps_value;  // a store of the value that was already there

  [[nodiscard]] size_t offset() const { return memory->extractOffset(address); }
};

// The Oclgrind plugin that controls one launch. Oclgrind would run every group, and each item to its end.
// This class takes over when the first group begins, and lets a job step through the groups and items of its
// choice.
class Machine final : public oclgrind::Plugin {
 public:
  // Returns the one Oclgrind context of the process.
  static oclgrind::Context& context();

  // Binds the call's arguments to the kernel. With `undoes`, the destructor restores the buffers' contents.
  Machine(oclgrind::Kernel& kernel, const Call& call, bool undoes);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() override;

  // Starts the launch, runs `job` and rethrows what it throws. Only the job may call the methods below.
  void launch(const std::function<void()>& job);

  [[nodiscard]] const Call& call() const { return call_; }
  // Creates a work-group. With `is_first_item_alone` it has one item, which still sees the group's full size.
  [[nodiscard]] std::unique_ptr<oclgrind::WorkGroup> group(size_t number, bool is_first_item_alone) const;
  // step() runs one instruction of an item, and pass_barrier() releases a group from its barrier, which also
  // performs the asynchronous copies that it waits for. Both replace touches().
  void step(oclgrind::WorkItem& item, bool is_atomic);
  void pass_barrier(oclgrind::WorkGroup& group);

  [[nodiscard]] const std::vector<Touch>& touches() const { return touches_; }
  [[nodiscard]] const oclgrind::TypedValue& result() const { return result_; }
  // Returns the CLK_*_MEM_FENCE flags of the latest barrier.
  [[nodiscard]] uint32_t fences() const { return fences_; }
  // Returns the first error that Oclgrind itself has logged since the last call, such as a misaligned
  // pointer.
  std::optional<std::string> take_complaint() { return std::exchange(complaint_, std::nullopt); }
  // Describes an access for an error message, such as "out[12] is written".
  [[nodiscard]] std::string describe(const Touch& touch) const;
  // Returns the fault to throw for an out-of-bounds access.
  [[nodiscard]] Fault stray(const Touch& touch, const llvm::Instruction& instruction) const;

 private:
  void note(const oclgrind::Memory* memory, Transfer transfer, size_t address, size_t bytes,
            const uint8_t* stored);
  void workGroupBegin(const oclgrind::WorkGroup* first) override;

  void kernelBegin(const oclgrind::KernelInvocation* invocation) override { invocation_ = invocation; }
  void workGroupBarrier(const oclgrind::WorkGroup* /*group*/, uint32_t flags) override { fences_ = flags; }
  void instructionExecuted(const oclgrind::WorkItem* /*item*/, const llvm::Instruction* /*instruction*/,
                           const oclgrind::TypedValue& result) override {
    result_ = result;
  }
  // Oclgrind attributes every access to the group, because it did not schedule the item itself.
  using Plugin::memoryLoad;
  using Plugin::memoryStore;
  void memoryLoad(const oclgrind::Memory* memory, const oclgrind::WorkGroup* /*group*/, size_t address,
                  size_t bytes) override {
    note(memory, Transfer::kLoad, address, bytes, nullptr);
  }
  void memoryStore(const oclgrind::Memory* memory, const oclgrind::WorkGroup* /*group*/, size_t address,
                   size_t bytes, const uint8_t* stored) override {
    note(memory, Transfer::kStore, address, bytes, stored);
  }
  void log(oclgrind::MessageType type, const char* message) override;
  [[nodiscard]] bool isThreadSafe() const override { return false; }

  oclgrind::Kernel& kernel_;
  const Call& call_;
  bool undoes_;
  std::vector<size_t> addresses_;                           // Oclgrind's addresses of the call's buffers
  std::vector<std::pair<char*, std::string>> overwritten_;  // the undo log: places and their old bytes
  const oclgrind::KernelInvocation* invocation_ = nullptr;
  const std::function<void()>* job_ = nullptr;
  std::exception_ptr thrown_;
  std::vector<Touch> touches_;
  oclgrind::TypedValue result_{};
  uint32_t fences_ = 0;
  std::optional<std::string> complaint_;
};

// Returns the first `count` items of a group, in the order of their linear ids.
std::vector<oclgrind::WorkItem*> items_of(const oclgrind::WorkGroup& group, size_t count);

}  // namespace tunefarm::sim

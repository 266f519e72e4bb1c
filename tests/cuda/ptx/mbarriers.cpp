#include "tests/cuda/ptx/mbarriers.h"

#include <cstdlib>

#include "tests/cuda/ptx/access.h"

namespace standin::ptx {
namespace {

constexpr int64_t kMostInMbarrier = (1 << 20) - 1;
// The kernel's eight bytes hold this, so that whatever overwrites them is noticed.
constexpr uint64_t kMbarrierSeal = 0x7ff8'7fc1'7fc2'7fc3;

Mbarrier& mbarrier_at(uint32_t address) {
  const bool is_sealed =
      std::memcmp(shared_at(address, sizeof kMbarrierSeal), &kMbarrierSeal, sizeof kMbarrierSeal) == 0;
  demand(is_sealed, CUDA_ERROR_ILLEGAL_INSTRUCTION, "the mbarrier at ", address,
         " is not initialised, or is overwritten");
  return pending().mbarriers[address];
}

// Those who wait for the phase run at once: a stage that is handed back too early is then refilled too early.
void change_mbarrier(uint32_t address, int64_t arrivals, int64_t more_bytes) {
  Mbarrier& barrier = mbarrier_at(address);
  barrier.missing -= arrivals;
  barrier.missing_bytes += more_bytes;
  demand(barrier.missing >= 0, CUDA_ERROR_ILLEGAL_INSTRUCTION, "more arrivals than the ", barrier.expected,
         " that the phase expects");
  demand(std::abs(barrier.missing_bytes) <= kMostInMbarrier, CUDA_ERROR_ILLEGAL_INSTRUCTION,
         "more bytes than an mbarrier can count");
  pending().time_outs = 0;
  if (barrier.missing > 0 || barrier.missing_bytes != 0) return;
  barrier.missing = barrier.expected;
  ++barrier.phase;
  for (; !barrier.waiting.empty(); barrier.waiting.pop_back()) wake_first(*barrier.waiting.back());
}

Space take_mbarrier_space(Syntax& syntax) {
  syntax.need({"b64"});
  syntax.ignore_order_and_scope();
  return take_space(syntax);
}

Action mbarrier_init(Syntax& syntax) {
  const Space space = take_mbarrier_space(syntax);
  const Address at = syntax.address();
  return [=, count = syntax.scalar()](Frame& frame) {
    const uint32_t address = shared_address(frame, at, space);
    const int64_t expected = frame.word(count);
    demand(expected > 0 && expected <= kMostInMbarrier, CUDA_ERROR_ILLEGAL_INSTRUCTION, "a count of ",
           expected);
    std::memcpy(shared_at(address, sizeof kMbarrierSeal), &kMbarrierSeal, sizeof kMbarrierSeal);
    pending().mbarriers[address] = {expected, expected};
  };
}

Action mbarrier_inval(Syntax& syntax) {
  const Space space = take_mbarrier_space(syntax);
  return [=, at = syntax.address()](Frame& frame) {
    std::memset(shared_at(shared_address(frame, at, space), sizeof kMbarrierSeal), kSharedPoison,
                sizeof kMbarrierSeal);
  };
}

// The last operand counts bytes with .expect_tx, and arrivals without.
Action mbarrier_arrive(Syntax& syntax) {
  const bool expects_bytes = syntax.take("expect_tx");
  const Space space = take_mbarrier_space(syntax);
  const Term state = syntax.scalar();
  const Address at = syntax.address();
  return [=, count = syntax.scalar_or(1)](Frame& frame) {
    const uint32_t address = shared_address(frame, at, space);
    frame.write(state, mbarrier_at(address).phase);
    wake_first(*running.thread);
    change_mbarrier(address, expects_bytes ? 1 : frame.word(count), expects_bytes ? frame.word(count) : 0);
    suspend();
  };
}

Action mbarrier_expect_tx(Syntax& syntax) {
  const Space space = take_mbarrier_space(syntax);
  const Address at = syntax.address();
  return [=, bytes = syntax.scalar()](Frame& frame) {
    change_mbarrier(shared_address(frame, at, space), 0, frame.word(bytes));
  };
}

// It answers no only when nothing else in the cluster can go on. The state of an arrival is its phase's
// number.
Action mbarrier_wait(Syntax& syntax) {
  syntax.ignore({"parity"});
  const Space space = take_mbarrier_space(syntax);
  const Term is_complete = syntax.scalar();
  const Address at = syntax.address();
  const Term phase = syntax.scalar();
  syntax.scalar_or(0);  // This hint only limits the time of the wait.
  return [=](Frame& frame) {
    Mbarrier& barrier = mbarrier_at(shared_address(frame, at, space));
    if (barrier.phase % 2 == frame.read(phase) % 2) {
      barrier.waiting.push_back(running.thread);
      suspend();
    }
    frame.write(is_complete, barrier.phase % 2 != frame.read(phase) % 2);
  };
}

}  // namespace

void check_mbarrier(uint32_t address) { mbarrier_at(address); }

void complete_transaction(uint32_t address, uint32_t bytes) { change_mbarrier(address, 0, -int64_t{bytes}); }

Definitions mbarrier_instructions() {
  return {{"mbarrier.init", mbarrier_init},     {"mbarrier.inval", mbarrier_inval},
          {"mbarrier.arrive", mbarrier_arrive}, {"mbarrier.expect_tx", mbarrier_expect_tx},
          {"mbarrier.try_wait", mbarrier_wait}, {"mbarrier.test_wait", mbarrier_wait}};
}

}  // namespace standin::ptx

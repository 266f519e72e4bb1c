// Barriers of blocks and clusters, fences, and the other instructions by which threads agree.
#include <utility>

#include "tests/cuda/barriers.h"
#include "tests/cuda/ptx/access.h"

namespace standin::ptx {
namespace {

Action block_barrier(Syntax& syntax) {
  syntax.ignore({"cta", "aligned"});
  const auto act = syntax.need_any({"sync", "arrive"}) == "sync" ? sync_at_barrier : arrive_at_barrier;
  const Term id = syntax.scalar();
  return [=, threads = syntax.scalar_or(0)](Frame& frame) { act(frame.word(id), frame.word(threads)); };
}

Action cluster_barrier(Syntax& syntax) {
  syntax.ignore({"release", "relaxed", "acquire", "aligned"});
  const auto act = syntax.need_any({"arrive", "wait"}) == "arrive" ? arrive_in_cluster : wait_for_cluster;
  return [=](Frame&) { act(); };
}

// One thread runs at a time, so memory is always in order.
Action fence(Syntax& syntax) {
  syntax.ignore_order_and_scope();
  syntax.ignore({"mbarrier_init"});
  return [](Frame&) {};
}

Action fence_proxy_async(Syntax& syntax) {
  if (take_space(syntax) == Space::kGlobal) return [](Frame&) {};
  return [](Frame&) { fence_async_proxy(); };
}

Action elect(Syntax& syntax) {
  const Terms results = syntax.vector(2);
  return [=, mask = syntax.scalar()](Frame& frame) {
    const auto leader =
        static_cast<unsigned>(std::countr_zero(standin_sync_warp(frame.word(mask), 0, 0).lanes));
    frame.write(results[0], leader);
    frame.write(results[1], standin_place.lane == leader);
  };
}

// A block has only the registers that it was launched with, so a warpgroup waits until others give some back.
void set_registers(unsigned wanted, bool grows) {
  PendingOfBlock& block = pending_of_block();
  unsigned& held = pending_of_warpgroup().registers;
  if (held == 0) held = static_cast<unsigned>(running.grid->registers + 7) / 8 * 8;
  demand(grows ? wanted >= held : wanted <= held, CUDA_ERROR_ILLEGAL_INSTRUCTION, "it asks for ", wanted,
         " registers, and has ", held);
  while (held + block.spare_registers < wanted) {
    block.short_of_registers.push_back(running.thread);
    suspend();
  }
  block.spare_registers += held - wanted;
  held = wanted;
  for (Thread* thread : std::exchange(block.short_of_registers, {})) wake(*thread);
}

Action setmaxnreg(Syntax& syntax) {
  syntax.need({"sync", "aligned", "u32"});
  const bool grows = syntax.need_any({"inc", "dec"}) == "inc";
  return [=, count = syntax.scalar()](Frame& frame) {
    together(frame, kWarpgroupThreads, [&](Frames) { set_registers(frame.word(count), grows); });
  };
}

}  // namespace

Definitions synchronising_instructions() {
  return {{"bar", block_barrier},
          {"barrier", block_barrier},
          {"barrier.cluster", cluster_barrier},
          {"fence", fence},
          {"fence.proxy.async", fence_proxy_async},
          {"elect.sync", elect},
          {"setmaxnreg", setmaxnreg}};
}

}  // namespace standin::ptx

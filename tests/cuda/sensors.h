#pragma once

#include <optional>

// What the driver's work does to a card, for NVML to read. Any thread may call; each process has its own.
namespace standin {

void note_kernel_start(int card);
// Without watts the card keeps drawing what it did.
void note_kernel_end(int card, std::optional<double> watts);

void note_timed_work_queued();
// Counts a timed interval, and returns its length as throttling and the power cap stretch it.
double note_interval(double interval_ms);

}  // namespace standin

extern "C" {
bool standin_is_throttled();
// Returns the share of the boost clock that the power cap leaves.
double standin_clock_share();
unsigned long long standin_millijoules(int card);
}

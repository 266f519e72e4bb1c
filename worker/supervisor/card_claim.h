#pragma once

#include "common/system.h"
#include "problem/problem.h"
#include "worker/device.h"
#include "worker/supervisor/suspension_guard.h"

namespace tunefarm {

// The right to have a context on a card, among all tunefarm processes of this machine. A DeviceLock is held
// for one use, and this for many tasks, as a context is slow to make. No method blocks.
class CardClaim {
 public:
  enum class Kind : uint8_t {
    kAlone,
    // Workers that run users' programs build side by side, and their DeviceLock has them run in turns.
    kAmongPrograms,
  };

  // A busy holder keeps the card this long. It takes a second or so to make a context and fill the buffers
  // again.
  static constexpr double kTurnSeconds = 15;

  // Returns the claim that a worker needs to tune the problem on the card.
  static Kind kind_for(const Problem& problem, const Card& card);

  // Begins to wait for the card. Throws std::system_error if its lock cannot be opened.
  CardClaim(const Card& card, Kind kind);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool is_held() const { return is_held_; }
  // Takes the card if it is free, and returns whether it is held. Until then, call it again and again.
  bool try_to_take();

  void note_use() { used_at_ = needed_at_ = steady_seconds(); }
  // Notes that tasks are to come, so that a pause does not count as idleness.
  void note_need() { needed_at_ = steady_seconds(); }
  // Returns whether a holder that is between tasks should leave the card.
  [[nodiscard]] bool should_end() const;

 private:
  [[nodiscard]] bool is_wanted_by_another() const;

  SuspensionGuard guard_{SuspensionGuard::Span::kManyTasks};  // ends after the locks
  Kind kind_;
  File gate_;  // The next in line keeps this locked, which also tells the holder that it waits.
  File lock_;
  bool is_held_ = false;
  double taken_at_ = 0;
  double used_at_ = 0;
  double needed_at_ = 0;
};

}  // namespace tunefarm

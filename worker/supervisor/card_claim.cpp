#include "worker/supervisor/card_claim.h"

#include <sys/file.h>

#include "common/hash.h"
#include "worker/supervisor/device_lock.h"

namespace tunefarm {
namespace {

File open_claim(const Card& card, const std::string& suffix) {
  return open_lock(folder_of_machine_locks() / ("tunefarm-claim-" + hash_of(card.name) + suffix));
}

}  // namespace

// A program that serves keeps its context between runs, so an exclusive card has room for only one.
CardClaim::Kind CardClaim::kind_for(const Problem& problem, const Card& card) {
  const Commands* commands = problem.commands();
  if (commands == nullptr) return Kind::kAlone;
  return commands->variant.serves && card.mode == CardMode::kExclusive ? Kind::kAlone : Kind::kAmongPrograms;
}

CardClaim::CardClaim(const Card& card, Kind kind)
    : kind_(kind), gate_(open_claim(card, "-gate")), lock_(open_claim(card, "")) {}

bool CardClaim::try_to_take() {
  if (is_held_) return true;
  const int operation = kind_ == Kind::kAlone ? LOCK_EX : LOCK_SH;
  if (!gate_.lock(LOCK_EX | LOCK_NB) || !lock_.lock(operation | LOCK_NB)) return false;
  gate_.lock(LOCK_UN);
  is_held_ = true;
  taken_at_ = steady_seconds();
  note_use();
  return true;
}

bool CardClaim::is_wanted_by_another() const {
  const bool is_gate_open = gate_.lock(LOCK_SH | LOCK_NB);
  if (is_gate_open) gate_.lock(LOCK_UN);
  return !is_gate_open;
}

bool CardClaim::should_end() const {
  constexpr double kLongestIdleSeconds = 10;
  constexpr double kPauseSeconds = 0.5;  // The next lease comes sooner, if there is one.
  const double now = steady_seconds();
  if (now - needed_at_ > kLongestIdleSeconds || SuspensionGuard::is_awaited()) return true;
  return (now - taken_at_ > kTurnSeconds || now - used_at_ > kPauseSeconds) && is_wanted_by_another();
}

}  // namespace tunefarm

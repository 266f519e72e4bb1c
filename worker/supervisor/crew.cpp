#include "worker/supervisor/crew.h"

#include <algorithm>

#include "common/system.h"
#include "common/wire/convert.h"

namespace tunefarm {

bool Crew::Seat::accepts(const std::string& problem_hash, const wire::Problem& problem) {
  const std::scoped_lock lock(crew_.mutex_);
  const size_t wanted = crew_.workers_wanted_by(problem_hash, problem);
  crew_.fill_seats(wanted);
  has_declined_ = number_ >= wanted;
  return !has_declined_;
}

bool Crew::Seat::must_leave(bool has_lease) const {
  constexpr double kLongestUnneededSeconds = 60;
  if (has_declined_) return true;
  if (number_ == 0 || has_lease) return false;
  const std::scoped_lock lock(crew_.mutex_);
  return steady_seconds() - crew_.places_[number_].needed_at > kLongestUnneededSeconds;
}

Crew::Crew(std::function<void(Seat)> serve, std::optional<Rule> rule)
    : serve_(std::move(serve)), rule_(std::move(rule)) {
  const std::scoped_lock lock(mutex_);
  fill_seats(1);
}

Crew::~Crew() {
  std::unique_lock lock(mutex_);
  await_vacancy(lock);
}

void Crew::wait() {
  std::unique_lock lock(mutex_);
  await_vacancy(lock);
  if (failure_) std::rethrow_exception(failure_);
}

void Crew::await_vacancy(std::unique_lock<std::mutex>& lock) {
  has_left_.wait(lock, [this] { return std::ranges::none_of(places_, &Place::is_taken); });
}

size_t Crew::workers_wanted_by(const std::string& problem_hash, const wire::Problem& problem) {
  constexpr size_t kMaxRemembered = 256;
  if (!rule_) return 1;
  if (const auto known = wanted_by_problem_.find(problem_hash); known != wanted_by_problem_.end())
    return known->second;

  if (wanted_by_problem_.size() == kMaxRemembered) wanted_by_problem_.clear();
  size_t& wanted = wanted_by_problem_[problem_hash] = 1;
  try {
    wanted = std::max<size_t>((*rule_)(from_wire(problem, /*reads_data=*/false)), 1);
  } catch (const InputError&) {
    // One worker is enough for a problem with a mistake, which its runner will report.
  }
  return wanted;
}

// A seat stays empty for a while after its worker has left. Otherwise two campaigns of unlike needs would
// have workers come and go at every lease.
void Crew::fill_seats(size_t wanted) {
  constexpr double kVacantSeconds = 10;
  const double now = steady_seconds();
  if (places_.size() < wanted) places_.resize(wanted);
  for (size_t seat = 0; seat < wanted; ++seat) {
    Place& place = places_[seat];
    place.needed_at = now;
    if (place.is_taken || now - place.left_at < kVacantSeconds) continue;
    place.worker = std::async(std::launch::async, [this, seat] { work(seat); });
    place.is_taken = true;
  }
}

void Crew::work(size_t seat) {
  std::exception_ptr failure;
  try {
    serve_(Seat(*this, seat));
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock(mutex_);
  if (!failure_) failure_ = failure;
  places_[seat].is_taken = false;
  places_[seat].left_at = steady_seconds();
  has_left_.notify_all();
}

}  // namespace tunefarm

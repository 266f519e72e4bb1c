#include "coordinator/run/worker_history.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"

namespace tunefarm {
namespace {

constexpr size_t kMaxUncheckedResults = 100;
constexpr size_t kLongestStreak = 24;

template <class Key, class Value>
const Value& or_blank(const std::map<Key, Value>& values, const Key& key) {
  static const Value blank;
  const auto found = values.find(key);
  return found != values.end() ? found->second : blank;
}

std::string first_line(const std::string& text) {
  constexpr size_t kMaxBytes = 300;
  return std::string(split(text, '\n')[0].substr(0, kMaxBytes));
}

}  // namespace

void WorkerHistory::apply(const wire::LogEntry& entry) {
  const auto passed = [](const wire::Outcome& outcome) { return outcome.status() == wire::Outcome::OK; };
  if (entry.has_measured()) {
    const wire::LogEntry::Measured& event = entry.measured();
    note(unless_empty(event.outcome().worker()), event.trial(), passed(event.outcome()),
         event.reused() || event.has_same_as());
    checkers_.erase(event.trial());
    measurers_.resize(std::max<size_t>(measurers_.size(), event.trial() + 1));
    const auto account = accounts_.find(event.outcome().worker());
    measurers_[event.trial()] = account != accounts_.end() ? &account->first : nullptr;
  } else if (entry.has_checked()) {
    const wire::LogEntry::Checked& event = entry.checked();
    note(unless_empty(event.outcome().worker()), event.trial(), passed(event.outcome()),
         event.reused() || event.is_sanitizing());
    if (passed(event.outcome()) && !event.is_sanitizing())
      checkers_[event.trial()].insert(host_device_of(event.outcome().worker()));
  } else if (entry.has_raced() || entry.has_qualifier()) {
    const wire::LogEntry::Raced& event = entry.has_qualifier() ? entry.qualifier() : entry.raced();
    for (const uint64_t trial : event.trials()) note(unless_empty(event.worker()), trial, true);
  } else if (entry.has_retried()) {
    const wire::LogEntry::Retried& event = entry.retried();
    const std::string& worker = event.outcome().worker();
    retries_[event.trial()].push_back({worker, static_cast<Status>(event.outcome().status())});
    Account& account = accounts_[worker];
    account.retried.push_back(event.trial());
    ++account.streak;
    account.is_distrusted = account.is_distrusted || event.of_problem();
    unchecked_workers_.insert(worker);
  } else if (entry.has_vote()) {
    if (entry.vote().is_anew()) votes_.erase(entry.vote().trial());
    votes_[entry.vote().trial()].emplace(entry.vote().host_device(), entry.vote().time_ms());
  } else if (entry.has_health_checked()) {
    close(entry.health_checked(), true);
  } else if (entry.has_retracted() && entry.retracted().quarantine().empty()) {
    accounts_[entry.retracted().worker()].failed.clear();
  } else if (entry.has_retracted()) {
    close(entry.retracted().worker(), false);
    auto& [results, reason] = quarantines_[entry.retracted().worker()];
    results += static_cast<size_t>(entry.retracted().trials_size());
    reason = entry.retracted().quarantine();
  }
}

// Adds a reported trial to the worker's account. A result that says nothing of its device's health, such as a
// reused one or a sanitizer's, does not affect its streak of failures.
void WorkerHistory::note(const std::optional<std::string>& worker, size_t trial, bool passed,
                         bool is_neutral) {
  if (!worker) return;
  Account& account = accounts_[*worker];
  unchecked_workers_.insert(*worker);
  account.reported.push_back(trial);
  if (is_neutral) return;
  account.streak = passed ? 0 : account.streak + 1;
  if (passed) {
    account.failed.clear();
  } else {
    account.failed.push_back(trial);
  }
}

// Resets a worker's account after a passed health check or, if `health_checked` is false, a quarantine. A
// pass confirms the failures that it had retried; a quarantine discards the unconfirmed ones.
void WorkerHistory::close(const std::string& worker, bool health_checked) {
  Account& account = accounts_[worker];
  for (const size_t trial : account.retried) {
    std::vector<Retry>& retries = retries_[trial];
    for (Retry& retry : retries)
      retry.health_checked = retry.health_checked || (health_checked && retry.worker == worker);
    std::erase_if(retries,
                  [&](const Retry& retry) { return retry.worker == worker && !retry.health_checked; });
  }

  const size_t factor = account.streak >= account.allowed_streak ? 2 : 1;
  Account next;
  if (health_checked) next.allowed_streak = std::min(factor * account.allowed_streak, kLongestStreak);
  next.is_distrusted = !health_checked;
  next.has_passed = account.has_passed || health_checked;
  next.has_failed = account.has_failed || !health_checked;
  account = std::move(next);
  unchecked_workers_.erase(worker);
}

const std::vector<WorkerHistory::Retry>& WorkerHistory::retries(size_t trial) const {
  return or_blank(retries_, trial);
}
const std::set<std::string>& WorkerHistory::checkers(size_t trial) const {
  return or_blank(checkers_, trial);
}
const std::map<std::string, double>& WorkerHistory::votes(size_t trial) const {
  return or_blank(votes_, trial);
}
const WorkerHistory::Account& WorkerHistory::account(const std::string& worker) const {
  return or_blank(accounts_, worker);
}

std::optional<std::string> WorkerHistory::measurer(size_t trial) const {
  const std::string* worker = measurers_.at(trial);
  return worker != nullptr ? std::optional(*worker) : std::nullopt;
}

std::vector<size_t> WorkerHistory::measured_by(const std::string& worker) const {
  std::vector<size_t> trials;
  for (size_t trial = 0; trial < measurers_.size(); ++trial) {
    if (measurers_[trial] != nullptr && *measurers_[trial] == worker) trials.push_back(trial);
  }
  return trials;
}

bool WorkerHistory::is_due(const std::string& worker) const {
  const Account& of = account(worker);
  return of.is_distrusted || of.streak >= of.allowed_streak || of.reported.size() >= kMaxUncheckedResults;
}

bool disagree(double one_ms, double other_ms, const Descriptor& device) {
  constexpr double kMaxFactor = 3;
  const double min_difference_ms = device.type == "cpu" ? 1 : 0.02;  // a CPU's threads must wake up
  const auto [low, high] = std::minmax(one_ms, other_ms);
  return high - low > min_difference_ms && high > kMaxFactor * low;
}

std::optional<std::string> fault_in(const JobResult& result) {
  if (result.problem_fault)
    return "it could not prepare a known good configuration: " + first_line(*result.problem_fault);
  if (!result.has_failed()) return std::nullopt;
  const Outcome& outcome = result.outcomes[0];
  return fmt::format("a known good configuration gave {}: {}", to_string(outcome.status),
                     first_line(outcome.evidence));
}

}  // namespace tunefarm

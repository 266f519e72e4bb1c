#include "coordinator/run/journal.h"

#include "common/wire/convert.h"
#include "problem/verification.h"

namespace tunefarm {
namespace {

wire::Outcome logged_outcome(const TrialResult& result) {
  wire::Outcome record = to_wire(result.outcome);
  record.set_machine_bound(result.is_machine_bound);
  return record;
}

}  // namespace

Journal::Journal(const RunSetup& setup, const std::vector<Axis>& axes, Context& context, Budget& budget)
    : setup_(setup), axes_(axes), context_(context), budget_(budget) {
  // A simulated device's times are exact, and the host's compile times must not make its searches vary.
  if (setup.is_search() && find_strategy(setup.search.strategy).adaptive)
    first_results_.emplace(/*shows_compile_times=*/!setup.device.is_simulated());
}

void Journal::open(const std::function<void(const wire::LogEntry&)>& visit) {
  context_.store.read_log(setup_.id, StoreReader::kWholeLog, [&](const wire::LogEntry& entry) {
    apply(entry);
    visit(entry);
  });
  was_resumed_ = results_.log_length() > 0;
  budget_.charge(results_.spent_s());

  const std::optional<wire::Run> stored =
      was_resumed_ ? context_.store.find_run(setup_.problem.name, setup_.id) : std::nullopt;
  started_us_ = stored ? stored->started_us() : static_cast<int64_t>(context_.now * 1e6);
  if (!stored) store_record();
}

void Journal::append(wire::LogEntry entry) {
  entry.set_spent_s(budget_.spent_s());
  // Verdicts are dated, so that readers can tell which of two runs judged a configuration last.
  if (entry.has_checked() || entry.measured().outcome().status() == wire::Outcome::WRONG_RESULT)
    entry.set_at_us(static_cast<int64_t>(context_.now * 1e6));

  const bool had_wrong_result = results_.has_wrong_result();
  apply(entry);
  if (results_.has_wrong_result() != had_wrong_result) store_record();
  context_.store.append_to_log(setup_.id, entry);
}

void Journal::apply(const wire::LogEntry& entry) {
  results_.apply(entry);
  history_.apply(entry);
  drift_.apply(entry, results_);
  if (first_results_) first_results_->apply(entry);
}

void Journal::store_record() {
  const Problem& problem = setup_.problem;
  wire::Run record = run_record(setup_.id, setup_.device, setup_.sizes, axes_);
  record.set_campaign(setup_.campaign);
  record.set_source_hash(source_hash_of(problem, setup_.device).stored());
  if (!setup_.device.is_replay()) {
    record.set_recipe_hash(problem.recipe_hash);
    *record.mutable_verification() = to_wire(verification_of(problem, setup_.sizes));
  }
  if (!problem.ranks_by_time()) record.set_cost_name(problem.objective.unit);
  record.set_is_listed(!setup_.is_search());
  record.set_verified(problem.verified && !setup_.device.is_replay());
  record.set_started_us(started_us_);
  record.set_has_wrong_result(results_.has_wrong_result());
  context_.store.put_run(problem.name, record);
}

wire::LogEntry measured_entry(size_t trial, const Config& config, const TrialResult& result) {
  wire::LogEntry entry;
  wire::LogEntry::Measured& measured = *entry.mutable_measured();
  measured.set_trial(trial);
  *measured.mutable_config() = to_wire(config);
  *measured.mutable_outcome() = logged_outcome(result);
  return entry;
}

wire::LogEntry checked_entry(size_t trial, const TrialResult& result, bool is_reused) {
  wire::LogEntry entry;
  wire::LogEntry::Checked& checked = *entry.mutable_checked();
  checked.set_reused(is_reused);
  checked.set_trial(trial);
  *checked.mutable_outcome() = logged_outcome(result);
  return entry;
}

wire::LogEntry sanitized_entry(size_t trial, const Outcome& outcome, bool is_reused) {
  wire::LogEntry entry = checked_entry(trial, {outcome}, is_reused);
  entry.mutable_checked()->set_is_sanitizing(true);
  return entry;
}

wire::LogEntry slow_compile_entry(size_t trial, double at_least_ms) {
  wire::LogEntry entry;
  entry.mutable_slow_compile()->set_trial(trial);
  entry.mutable_slow_compile()->set_at_least_ms(at_least_ms);
  return entry;
}

wire::LogEntry exclusion_entry(size_t trial, const std::string& reason) {
  wire::LogEntry entry = checked_entry(trial, {failure(Status::kWrongResult, reason)}, true);
  entry.mutable_checked()->set_is_exclusion(true);
  return entry;
}

wire::LogEntry suspicion_entry(const std::string& reason) {
  wire::LogEntry entry;
  entry.set_suspicion(reason);
  return entry;
}

wire::LogEntry retried_entry(size_t trial, const TrialResult& result, bool blames_problem) {
  wire::LogEntry entry;
  wire::LogEntry::Retried& retried = *entry.mutable_retried();
  retried.set_trial(trial);
  *retried.mutable_outcome() = logged_outcome(result);
  retried.set_of_problem(blames_problem);
  return entry;
}

}  // namespace tunefarm

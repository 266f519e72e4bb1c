#include "coordinator/pipeline/size_tuning.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/invariant.h"
#include "common/wire/convert.h"
#include "coordinator/publish.h"
#include "coordinator/request.h"

namespace tunefarm {

SizeTuning::SizeTuning(PipelineContext& pipeline, size_t index)
    : pipeline_(pipeline),
      campaign_(pipeline.campaign),
      index_(index),
      report_(id_of(RunKind::kSearch), pipeline.device, sizes()) {}

bool SizeTuning::is_in_main_run() const {
  return is_running() && (slot_.kind() == RunKind::kRecheck || slot_.kind() == RunKind::kSearch);
}

std::string SizeTuning::id_of(RunKind kind) const {
  return run_id(campaign_.id, pipeline_.device_class, sizes(), kind);
}

bool SizeTuning::has_log(RunKind kind) const { return campaign_.context.store.log_length(id_of(kind)) > 0; }

std::optional<Profile> SizeTuning::stored_profile() const {
  const Problem& problem = campaign_.problem;
  return campaign_.context.store.find_profile(problem.name, source_hash_of(problem, pipeline_.device),
                                              pipeline_.device, sizes());
}

wire::Progress::Run SizeTuning::progress() const {
  wire::Progress::Run shown = report_.progress(findings_, is_in_main_run() ? slot_.run().get() : nullptr);
  shown.set_busy(static_cast<uint32_t>(leases()));
  return shown;
}

void SizeTuning::start_over() {
  if (is_in_main_run()) return;
  slot_.clear();
  findings_ = {};
  report_ = SizeReport(id_of(RunKind::kSearch), pipeline_.device, sizes());
}

void SizeTuning::schedule(RunKind kind, CandidateList candidates) {
  ensure(!findings_.error, "no run follows an error");
  slot_.schedule(kind, std::move(candidates));
}

void SizeTuning::schedule_search() { schedule(RunKind::kSearch); }

void SizeTuning::schedule_recheck(const std::vector<Profile>& profiles, const std::vector<Pin>& pins) {
  // A recheck or search that has begun continues as it began, whatever it has stored since.
  if (has_log(RunKind::kRecheck)) return schedule(RunKind::kRecheck);
  if (!has_log(RunKind::kSearch)) {
    const Problem& problem = campaign_.problem;
    const Descriptor& device = pipeline_.device;
    CandidateList leaders =
        with_pins(stored_leaders(profiles, problem, sizes(), device), pins, problem, sizes(), device);
    if (!leaders.empty()) return schedule(RunKind::kRecheck, std::move(leaders));
  }
  findings_.recheck = {.has_moved = true, .finding = "no winner that can run here was stored"};
  schedule_search();
}

// The candidates are this size's leaders, the stored winner, the baseline, the suspects and the portfolio's
// pool.
void SizeTuning::schedule_review(std::vector<Config> suspects) {
  if (findings_.is_default_suspect) return;
  findings_.needs_review = findings_.needs_review || !suspects.empty();
  if (!findings_.needs_review) return;

  CandidateList candidates = findings_.leaders;
  if (const std::optional<Profile> stored = stored_profile())
    candidates.push_back(RunCandidate::finalist(stored->config, stored->timing.time_ms));
  if (findings_.baseline) candidates.push_back(*findings_.baseline);
  for (Config& suspect : suspects) candidates.push_back({.config = std::move(suspect), .must_race = true});
  if (pipeline_.cross_table) std::ranges::copy(pipeline_.cross_table->pool(), std::back_inserter(candidates));

  candidates = fitting(candidates, campaign_.problem, sizes(), pipeline_.device);
  if (!candidates.empty()) schedule(RunKind::kReview, std::move(candidates));
}

// The candidates are this size's winner, first, and the other device classes' leaders.
void SizeTuning::schedule_cross_device(const std::vector<Profile>& profiles) {
  if (!findings_.best_ms) return;
  CandidateList candidates = foreign_leaders(profiles, campaign_.problem, sizes(), pipeline_.device);
  if (candidates.empty()) return;
  const CandidateList own = stored_leaders(profiles, campaign_.problem, sizes(), pipeline_.device);
  std::erase_if(candidates, [&](const RunCandidate& foreign) { return is_among(own, foreign.config); });
  if (candidates.empty() || own.empty()) return;
  candidates.insert(candidates.begin(), own[0]);
  schedule(RunKind::kCrossDevice, std::move(candidates));
}

// Performs an action that makes or changes the run, and ends the run if that has finished it. This is the one
// place where a run's errors are caught.
template <class Action>
void SizeTuning::drive(const Action& action) {
  try {
    action();
    if (slot_.run()->finished()) end_run();
  } catch (const InputError& mistake) {
    fail(mistake.what());
  } catch (const MalformedRecord& damage) {
    fail(std::string(damage.what()) + "; use --fresh");
  }
}

// Drops the run. A cross-device run changes no result, so its error is only noted.
void SizeTuning::fail(const std::string& error) {
  if (is_in_main_run()) {
    keep_main_run(*slot_.run());
    findings_.recheck.reset();
    report_.clear_notes();
  }
  if (slot_.kind() == RunKind::kCrossDevice) {
    report_.add_note("other devices' winners could not be measured here: " + error);
  } else {
    const bool has_other_sizes = campaign_.problem.sizes.size() > 1;
    findings_.error = has_other_sizes ? fmt::format("{} (at {})", error, to_string(sizes())) : error;
  }
  slot_.clear();
}

RunSetup SizeTuning::setup_of_due_run() const {
  const CampaignOptions& options = campaign_.options;
  const bool searches = slot_.kind() == RunKind::kSearch;
  return {.id = id_of(slot_.kind()),
          .campaign = campaign_.id,
          .problem = campaign_.problem,
          .device = pipeline_.device,
          .sizes = sizes(),
          .search = options.search,
          .fresh = options.fresh,
          .warm = searches && options.warm_start && !campaign_.problem.module(),
          .candidates = searches ? std::nullopt : std::optional(slot_.candidates()),
          .first_holds = !searches && options.recheck && !findings_.have_leaders_moved(),
          .excluded = pipeline_.excluded};
}

void SizeTuning::start_run() {
  ensure(has_run_due(), "a run is due before it is made");
  drive([&] {
    require_tunable_on(campaign_.problem, pipeline_.device);
    slot_.start(std::make_shared<Run>(setup_of_due_run(), campaign_.context, campaign_.workers));
    update_budgets();
    if (slot_.kind() == RunKind::kReview && is_outdated(*slot_.run())) slot_.run()->race_again();
  });
}

// Whether a resumed review must race again. A review decides the result, so its race must not be older than
// the search's, and it must not show one winner or time while the store answers with another.
bool SizeTuning::is_outdated(const Run& review) const {
  if (review.run_log().current_race().empty()) return false;
  if (review.run_log().raced_at() < findings_.raced_at) return true;
  const std::vector<Profile> standings = review.leaderboard().standings();
  if (standings.empty()) return false;
  const std::optional<Profile> stored = stored_profile();
  return stored && standings[0].verified >= stored->verified && !is_stored_as(standings[0], *stored);
}

void SizeTuning::with_run(const std::function<void(Run&)>& action) {
  if (is_running()) drive([&] { action(*slot_.run()); });
}

void SizeTuning::update_budgets() {
  if (is_running()) slot_.run()->set_budgets(campaign_.budgets());
}

bool SizeTuning::advance() {
  bool has_more = false;
  if (is_running()) drive([&] { has_more = slot_.run()->advance(); });
  return has_more;
}

std::optional<RunJob> SizeTuning::take_job(const WorkerTraits& worker,
                                           const TrialDispatcher::Filter& is_ready) {
  std::optional<Job> job;
  if (has_work()) drive([&] { job = slot_.run()->take_job(worker, is_ready); });
  if (!job) return std::nullopt;
  RunJob taken{std::move(*job), slot_.run()};
  advance();  // so that the next idle worker finds the next job
  return taken;
}

void SizeTuning::complete(const Job& job, const JobResult& result, const std::string& worker) {
  drive([&] { slot_.run()->complete(job, result, worker); });
}

void SizeTuning::distrust(const std::string& worker, const std::string& reason) {
  if (is_running()) drive([&] { slot_.run()->health().distrust(worker, reason); });
}

void SizeTuning::end_run() {
  const RunKind kind = slot_.kind();
  const Run& run = *slot_.run();
  for (RunCandidate& racer : leaders_in(run)) findings_.racers.push_back(std::move(racer.config));
  findings_.raced_at = run.run_log().raced_at();
  if (kind == RunKind::kRecheck) end_recheck(run);
  if (kind == RunKind::kSearch) end_search(run);
  if (kind == RunKind::kReview) end_review(run);
  if (kind == RunKind::kCrossDevice) end_cross_device(run);

  slot_.clear();
  if (kind == RunKind::kRecheck && findings_.have_leaders_moved()) schedule_search();
}

void SizeTuning::keep_main_run(const Run& run) {
  report_.keep_main_run(run);
  findings_.best_ms = run.best_ms();
}

// Updates the stored profile from a recheck or a search. Returns whether a review must follow.
bool SizeTuning::publish_main_run(const Run& run) {
  const Publication publication = publish(run, campaign_.context);
  if (!publication.needs_review) report_.add_note(publication.note);
  return publication.needs_review || pipeline_.makes_portfolio() || has_log(RunKind::kReview);
}

void SizeTuning::end_recheck(const Run& run) {
  Recheck& recheck = findings_.recheck.emplace(judge_leaders(run));
  // A search that has begun stays the campaign's result, whatever a recheck shows after starting over.
  recheck.has_moved = recheck.has_moved || has_log(RunKind::kSearch);
  findings_.leaders = leaders_in(run);
  if (!recheck.has_moved) {
    keep_main_run(run);
    findings_.needs_review = publish_main_run(run);
    return;
  }

  // Leaders that have moved stay in the store until the search ends, but a failing winner must go at once.
  if (!run.run_log().passed(0)) publish_main_run(run);
  findings_.needs_review = !findings_.leaders.empty();
}

void SizeTuning::end_search(const Run& run) {
  keep_main_run(run);
  const CandidateList found = finalists_of_search(run);
  findings_.leaders.insert(findings_.leaders.begin(), found.begin(), found.end());
  findings_.baseline = raced_baseline_of(run);
  if (publish_main_run(run)) findings_.needs_review = true;
  if (run.run_log().suspicion()) findings_ = {.recheck = findings_.recheck, .is_default_suspect = true};
}

void SizeTuning::end_review(const Run& run) {
  report_.keep_review(run);
  findings_.best_ms.reset();
  const Publication publication = publish(run, campaign_.context);
  report_.add_note(publication.note);
  std::optional<CrossTable>& table = pipeline_.cross_table;
  if (table) table->add(index_, run);

  const CandidateList raced = leaders_in(run);
  if (raced.empty()) return;
  const RunCandidate& winner = raced[0];
  findings_.best_ms = winner.earlier_ms;
  const bool is_own =
      is_among(findings_.leaders, winner.config) || (table && is_among(table->pool(), winner.config));
  if (!is_own && !publication.note) {
    report_.add_note(
        fmt::format("the stored profile stays ({}): it has won side by side", in_brief(winner.config)));
  }
}

// Adds a note if another class's leader is clearly faster here. That leader replaces no profile, because what
// a campaign stores must not depend on which other devices were present.
void SizeTuning::end_cross_device(const Run& run) {
  constexpr double kWorthSaying = 1.05;
  const CandidateList raced = leaders_in(run);
  const std::optional<Outcome> own = run.leaderboard().result_of(run.run_log().candidates()[0].config);
  if (!campaign_.problem.ranks_by_time() || raced.empty() || !own || !own->ok()) return;
  const double own_ms = own->timing->time_ms;
  const double leader_ms = raced[0].earlier_ms.value();
  if (own_ms < kWorthSaying * leader_ms) return;
  report_.add_note(fmt::format("another device's leader ({}) is {:.3g}x as fast here: tune on, or pin it",
                               in_brief(raced[0].config), own_ms / leader_ms));
}

}  // namespace tunefarm

#include "coordinator/pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/hardware/identity.h"
#include "common/invariant.h"
#include "common/wire/convert.h"
#include "coordinator/publish.h"
#include "coordinator/request.h"
#include "db/run_ids.h"
#include "search/dispatch/portfolio.h"

namespace tunefarm {
namespace {

CandidateList leaders_in(const Run& run) {
  CandidateList leaders;
  for (Profile& standing : run.leaderboard().standings())
    leaders.push_back({std::move(standing.config), standing.timing.time_ms});
  return leaders;
}

// Returns a search's best few. The baseline races with the finalists, but is included only if it ranks among
// them.
CandidateList finalists_of_search(const Run& run) {
  CandidateList leaders = leaders_in(run);
  leaders.resize(std::min(leaders.size(), RunLog::kFinalists));
  return leaders;
}

std::optional<Profile::Candidate> raced_baseline_of(const Run& search) {
  const std::vector<RunLog::Standing> standings = search.run_log().standings();
  const auto place = std::ranges::find(standings, RunLog::kBaselineTrial, &RunLog::Standing::trial);
  if (place == standings.end()) return std::nullopt;
  return leaders_in(search).at(static_cast<size_t>(place - standings.begin()));
}

bool is_among(const CandidateList& candidates, const Config& config) {
  const std::string key = config_key(config);
  return std::ranges::any_of(candidates,
                             [&](const Profile::Candidate& each) { return config_key(each.config) == key; });
}

void add_note(wire::Progress::Run& shown, const std::string& note) {
  if (!note.empty()) shown.add_notes(note);
}

// Returns the run's progress, with the findings and notes of the recheck before it.
wire::Progress::Run progress_after(const Run& run, const wire::Progress::Run& earlier) {
  wire::Progress::Run shown = run.progress();
  shown.set_recheck(earlier.recheck());
  shown.set_moved(earlier.moved());
  shown.mutable_notes()->MergeFrom(earlier.notes());
  return shown;
}

}  // namespace

Pipeline::Pipeline(const CampaignContext& campaign, Descriptor device)
    : campaign_(campaign), device_(std::move(device)), device_class_(device_.device_class()) {
  for (const Sizes& sizes : campaign_.problem.sizes) slots_.push_back({sizes});
  start_over();
}

std::string Pipeline::run_id(const Slot& slot, Stage stage) const {
  ensure(stage != Stage::kIdle, "only a stage with work has a run");
  return tunefarm::run_id(campaign_.id, device_class_, slot.sizes, static_cast<RunKind>(stage));
}

bool Pipeline::makes_portfolio() const {
  return slots_.size() > 1 && !campaign_.record.dispatch().is_off() && !device_.is_replay() &&
         campaign_.problem.ranks_by_time();
}

void Pipeline::update_budgets() {
  for (Slot& slot : slots_) {
    if (slot.run) slot.run->set_budgets(campaign_.budgets());
  }
}

void Pipeline::start_over() {
  phase_ = Phase::kNew;
  for (Slot& slot : slots_) {
    if (slot.run && slot.stage <= Stage::kSearch) continue;
    slot = {slot.sizes};
    slot.shown.set_id(run_id(slot, Stage::kSearch));
    *slot.shown.mutable_device() = to_wire(device_);
    *slot.shown.mutable_sizes() = to_wire(slot.sizes);
  }
  update_budgets();
}

// Performs an action on the slot's run. If that finishes the run, it ends the stage and drops the run. A
// mistake in the problem or a damaged record also drops the run, and is reported in the slot's progress.
template <class Action>
void Pipeline::with_run(Slot& slot, const Action& action) {
  const Stage stage = slot.stage;
  std::string error;
  try {
    action();
    if (!slot.run->finished()) return;
    slot.stage = Stage::kIdle;
    for (Profile::Candidate& racer : leaders_in(*slot.run)) slot.racers.push_back(std::move(racer.config));
    slot.raced_at = slot.run->run_log().raced_at();
    if (stage == Stage::kRecheck) end_recheck(slot);
    if (stage == Stage::kSearch) end_search(slot);
    if (stage == Stage::kReview) end_review(slot);
    if (stage == Stage::kCrossDevice) end_cross_device(slot);
  } catch (const InputError& mistake) {
    error = mistake.what();
  } catch (const MalformedRecord& damage) {
    error = std::string(damage.what()) + "; use --fresh";
  }

  if (!error.empty()) {
    slot.stage = Stage::kIdle;
    if (slot.run && stage <= Stage::kSearch) slot.shown = slot.run->progress();
    if (stage == Stage::kCrossDevice) {
      slot.shown.add_notes("other devices' winners could not be measured here: " + error);
    } else {
      slot.shown.set_error(slots_.size() > 1 ? fmt::format("{} (at {})", error, to_string(slot.sizes))
                                             : error);
    }
  }
  slot.shown.clear_busy();
  slot.candidates.clear();
  slot.run.reset();
}

void Pipeline::make_run(Slot& slot) {
  const wire::SearchSpec& search = campaign_.record.search();
  const bool searches = slot.stage == Stage::kSearch;
  check_device_can_run(campaign_.problem, device_);
  RunSetup setup{.id = run_id(slot, slot.stage),
                 .campaign = campaign_.id,
                 .problem = campaign_.problem,
                 .device = device_,
                 .sizes = slot.sizes,
                 .search = {search.strategy(), search.seed(), search.window()},
                 .fresh = campaign_.record.fresh(),
                 .warm = searches && search.warm_start() && !campaign_.problem.graph,
                 .candidates = searches ? std::nullopt : std::optional(std::move(slot.candidates)),
                 .first_holds = search.recheck() && !slot.shown.moved() && !searches,
                 .excluded = excluded_};
  slot.run = std::make_shared<Run>(std::move(setup), campaign_.context, campaign_.workers);
  slot.run->set_budgets(campaign_.budgets());
  if (slot.stage == Stage::kReview && is_outdated(*slot.run, slot)) slot.run->race_again();
}

std::optional<Profile> Pipeline::stored_profile(const Slot& slot) const {
  const Problem& problem = campaign_.problem;
  return campaign_.context.store.find_profile(problem.name, source_hash_of(problem, device_), device_,
                                              slot.sizes);
}

// Whether a resumed review must race again. A review decides the result, so its race must not be older than
// the search's, and it must not show one winner or time while the store answers with another.
bool Pipeline::is_outdated(const Run& review, const Slot& slot) const {
  const std::vector<Profile> standings = review.leaderboard().standings();
  if (standings.empty()) return false;
  if (review.run_log().raced_at() < slot.raced_at) return true;
  const std::optional<Profile> stored = stored_profile(slot);
  return stored && standings[0].verified >= stored->verified && !is_stored_as(standings[0], *stored);
}

bool Pipeline::has_reviewed(const Slot& slot) const {
  return campaign_.context.store.log_length(run_id(slot, Stage::kReview)) > 0;
}

bool Pipeline::prepare_a_run() {
  if (phase_ == Phase::kNew) begin_searches();
  const auto due =
      std::ranges::find_if(slots_, [](const Slot& slot) { return !slot.run && slot.stage != Stage::kIdle; });
  if (due == slots_.end()) return false;
  campaign_.context.commit();  // the run reads its log, part of which may still be in the batch
  with_run(*due, [&] { make_run(*due); });
  return true;
}

bool Pipeline::advance(bool others_have_finished) {
  // Skip the cross-device runs if the class has no workers left; they are not worth waiting for.
  if (has_finished() && campaign_.workers.is_settled() && campaign_.workers.count(device_class_) == 0) {
    phase_ = Phase::kEnded;
    for (Slot& slot : slots_) {
      slot.stage = Stage::kIdle;
      slot.run.reset();
    }
  }
  bool has_more = false;
  for (Slot& slot : slots_) {
    if (slot.run) with_run(slot, [&] { has_more = slot.run->advance() || has_more; });
  }
  return prepare_a_run() || enter_next_phase(others_have_finished) || has_more;
}

// Enters the next phase once every size is idle. Returns whether it did.
bool Pipeline::enter_next_phase(bool others_have_finished) {
  if (std::ranges::any_of(slots_, [](const Slot& slot) { return slot.stage != Stage::kIdle; })) return false;
  if (phase_ == Phase::kSearching) {
    begin_reviews();
  } else if (phase_ == Phase::kReviewing) {
    end_reviews();
  } else if (phase_ == Phase::kFinished && others_have_finished) {
    begin_cross_device();
  } else if (phase_ == Phase::kCrossDevice) {
    phase_ = Phase::kEnded;
  } else {
    return false;
  }
  return true;
}

// Starts each size that has no run with a search, or with a recheck if one is asked for and leaders are
// stored.
void Pipeline::begin_searches() {
  phase_ = Phase::kSearching;
  const bool rechecks = campaign_.record.search().recheck();
  Store& store = campaign_.context.store;
  campaign_.context.commit();
  const std::vector<Profile> profiles =
      rechecks ? store.profiles_of(campaign_.problem.name) : std::vector<Profile>();
  const std::vector<Pin> pins = rechecks ? store.pins_of(campaign_.problem.name) : std::vector<Pin>();

  for (Slot& slot : slots_) {
    if (slot.run) continue;
    slot.stage = Stage::kSearch;
    if (!rechecks) continue;
    // A recheck or search that has begun continues as it began, whatever it has stored since.
    const bool has_begun = store.log_length(run_id(slot, Stage::kRecheck)) > 0;
    if (!has_begun && store.log_length(run_id(slot, Stage::kSearch)) == 0)
      slot.candidates = with_pins(stored_leaders(profiles, campaign_.problem, slot.sizes, device_), pins,
                                  campaign_.problem, slot.sizes, device_);
    if (has_begun || !slot.candidates.empty()) {
      slot.stage = Stage::kRecheck;
    } else {
      slot.shown.set_recheck("no winner that can run here was stored");
      slot.shown.set_moved(true);
    }
  }
}

void Pipeline::end_recheck(Slot& slot) {
  const Run& run = *slot.run;
  Recheck recheck = judge_leaders(run);
  // A search that has begun stays the campaign's result, whatever a recheck shows after starting over.
  recheck.has_moved =
      recheck.has_moved || campaign_.context.store.log_length(run_id(slot, Stage::kSearch)) > 0;
  if (!recheck.has_moved) slot.shown = run.progress();
  slot.shown.set_recheck(recheck.finding);
  slot.shown.set_moved(recheck.has_moved);
  slot.leaders = leaders_in(run);

  // Leaders that have moved stay in the store until the search ends, but a failing winner must go at once.
  const Publication publication =
      !recheck.has_moved || !run.run_log().passed(0) ? publish(run, campaign_.context) : Publication();
  if (!publication.needs_review) add_note(slot.shown, publication.note);
  slot.needs_review = recheck.has_moved ? !slot.leaders.empty()
                                        : publication.needs_review || makes_portfolio() || has_reviewed(slot);
  if (recheck.has_moved) slot.stage = Stage::kSearch;
}

void Pipeline::end_search(Slot& slot) {
  slot.shown = progress_after(*slot.run, slot.shown);
  const CandidateList found = finalists_of_search(*slot.run);
  slot.baseline = raced_baseline_of(*slot.run);
  slot.leaders.insert(slot.leaders.begin(), found.begin(), found.end());
  const Publication publication = publish(*slot.run, campaign_.context);
  if (!publication.needs_review) add_note(slot.shown, publication.note);
  slot.needs_review =
      slot.needs_review || publication.needs_review || makes_portfolio() || has_reviewed(slot);
}

// Returns the configurations to measure at every size for the portfolio. They include the variants of the
// stored portfolio that it may replace, so that those too must be beaten side by side.
CandidateList Pipeline::pool() {
  const wire::Dispatch& dispatch = campaign_.record.dispatch();
  Portfolio ours{.source_hash = source_hash_of(campaign_.problem, device_), .device = device_};
  std::vector<CandidateList> leaders;
  std::vector<double> weights;
  for (const Slot& slot : slots_) {
    const auto size = static_cast<int>(weights.size());
    weights.push_back(dispatch.calls().empty() ? 1 : dispatch.calls(size) * slot.shown.best_ms());
    leaders.push_back(slot.leaders);
    ours.sizes.push_back({slot.sizes});
  }

  CandidateList pool = pool_of(leaders, weights);
  for (Portfolio& earlier : campaign_.context.store.portfolios_of(campaign_.problem.name)) {
    if (!may_be_same_model(earlier.device, device_)) continue;
    earlier.source_hash = ours.source_hash;
    earlier.device = device_;
    if (earlier.id() != ours.id()) continue;
    for (const Config& variant : earlier.variants) {
      if (!is_among(pool, variant)) pool.push_back({variant, 0});
    }
    break;
  }
  return pool;
}

// Gives each size that needs a review its candidates: its leaders, the stored winner, the baseline and the
// portfolio's pool. A fresh campaign adds those that only other campaigns have found wrong there.
void Pipeline::begin_reviews() {
  phase_ = Phase::kReviewing;
  const Problem& problem = campaign_.problem;
  campaign_.context.commit();
  const auto& calls = campaign_.record.dispatch().calls();
  table_.reset();
  if (makes_portfolio()) table_.emplace(pool(), std::vector<double>(calls.begin(), calls.end()));

  std::map<Sizes, std::vector<Config>> suspects;
  if (campaign_.record.fresh() && !campaign_.record.search().recheck() && problem.verified &&
      !device_.is_replay())
    suspects = wrong_by_other_campaigns(campaign_.id, problem, device_, campaign_.context.store);
  for (Slot& slot : slots_) {
    slot.needs_review = slot.needs_review || suspects.contains(slot.sizes);
    if (!slot.needs_review || !slot.shown.error().empty()) continue;
    CandidateList candidates = slot.leaders;
    if (const std::optional<Profile> stored = stored_profile(slot))
      candidates.push_back({stored->config, stored->timing.time_ms});
    if (slot.baseline) candidates.push_back(*slot.baseline);
    // Any time other than 0 makes a suspect a finalist, and finalists are checked.
    for (Config& suspect : suspects[slot.sizes]) candidates.push_back({std::move(suspect), 1});
    if (table_) std::ranges::copy(table_->pool(), std::back_inserter(candidates));
    slot.candidates = fitting(candidates, problem, slot.sizes, device_);
    if (!slot.candidates.empty()) slot.stage = Stage::kReview;
  }
}

void Pipeline::end_review(Slot& slot) {
  const Run& run = *slot.run;
  const wire::Progress::Run review = run.progress();
  slot.shown.mutable_notes()->MergeFrom(review.notes());
  slot.shown.set_review_id(review.id());
  slot.shown.set_review_log_length(review.log_length());
  slot.shown.clear_best_ms();
  const Publication publication = publish(run, campaign_.context);
  add_note(slot.shown, publication.note);
  if (table_) table_->add(static_cast<size_t>(&slot - slots_.data()), run);

  const CandidateList raced = leaders_in(run);
  if (raced.empty()) return;
  slot.shown.set_best_ms(raced[0].time_ms);
  const bool is_own =
      is_among(slot.leaders, raced[0].config) || (table_ && is_among(table_->pool(), raced[0].config));
  if (!is_own && publication.note.empty()) {
    slot.shown.add_notes(
        fmt::format("the stored profile stays ({}): it has won side by side", in_brief(raced[0].config)));
  }
}

// Starts over if a configuration that raced is known to be wrong. Otherwise it stores the portfolio and
// finishes.
void Pipeline::end_reviews() {
  std::vector<Config> racers;
  for (const Slot& slot : slots_) {
    if (slot.shown.error().empty()) racers.insert(racers.end(), slot.racers.begin(), slot.racers.end());
  }
  // Starting over takes a newly excluded configuration each time, so it cannot go on for ever.
  const size_t known = excluded_.size();
  excluded_.merge(apply_wrong_results(campaign_.id, campaign_.problem, device_, racers, campaign_.context));
  if (excluded_.size() > known) return start_over();

  excluded_.clear();
  const uint32_t max_variants = campaign_.record.dispatch().max_variants();
  if (table_) {
    add_note(slots_[0].shown,
             table_->publish(max_variants > 0 ? max_variants : kUsualVariants, campaign_.context));
  }
  table_.reset();
  phase_ = Phase::kFinished;
}

// At each size with a winner, sets up a run of that winner, first, and of other device classes' leaders.
void Pipeline::begin_cross_device() {
  phase_ = Phase::kCrossDevice;
  const Problem& problem = campaign_.problem;
  campaign_.context.commit();
  const std::vector<Profile> profiles = campaign_.context.store.profiles_of(problem.name);
  for (Slot& slot : slots_) {
    if (!slot.shown.error().empty() || !slot.shown.has_best_ms()) continue;
    CandidateList foreign_entries = foreign_leaders(profiles, problem, slot.sizes, device_);
    const CandidateList own =
        foreign_entries.empty() ? CandidateList() : stored_leaders(profiles, problem, slot.sizes, device_);
    std::erase_if(foreign_entries,
                  [&](const Profile::Candidate& foreign) { return is_among(own, foreign.config); });
    if (foreign_entries.empty() || own.empty()) continue;
    foreign_entries.insert(foreign_entries.begin(), own[0]);
    slot.candidates = std::move(foreign_entries);
    slot.stage = Stage::kCrossDevice;
  }
}

// Adds a note if another class's leader is clearly faster here. That leader replaces no profile, because what
// a campaign stores must not depend on which other devices were present.
void Pipeline::end_cross_device(Slot& slot) {
  constexpr double kWorthSaying = 1.05;
  const CandidateList raced = leaders_in(*slot.run);
  const std::optional<Outcome> host =
      slot.run->leaderboard().result_of(slot.run->run_log().candidates()[0].config);
  if (!slot.run->setup().problem.ranks_by_time() || raced.empty() || !host || !host->ok() ||
      host->timing->time_ms < kWorthSaying * raced[0].time_ms)
    return;
  slot.shown.add_notes(fmt::format("another device's leader ({}) is {:.3g}x as fast here: tune on, or pin it",
                                   in_brief(raced[0].config), host->timing->time_ms / raced[0].time_ms));
}

bool Pipeline::prepare_work() {
  bool found = false;
  for (Slot& slot : slots_) {
    if (slot.run && !found) with_run(slot, [&] { found = slot.run->prepare_work(); });
  }
  return found;
}

std::optional<std::pair<Job, std::weak_ptr<Run>>> Pipeline::take_job(const std::string& worker,
                                                                     size_t lookahead) {
  for (Slot& slot : slots_) {
    std::optional<Job> job;
    if (slot.run) with_run(slot, [&] { job = slot.run->take_job(worker, lookahead); });
    if (job) return std::pair(std::move(*job), std::weak_ptr(slot.run));
  }
  return std::nullopt;
}

void Pipeline::complete(const std::shared_ptr<Run>& run, const Job& job, const wire::Answer& answer,
                        const std::string& worker) {
  with_run(*std::ranges::find(slots_, run, &Slot::run), [&] { run->complete(job, answer, worker); });
}

void Pipeline::distrust(const std::string& worker, const std::string& reason) {
  for (Slot& slot : slots_) {
    if (slot.run) with_run(slot, [&] { slot.run->health().distrust(worker, reason); });
  }
}

size_t Pipeline::leases() const {
  size_t held = 0;
  for (const Slot& slot : slots_) held += slot.run ? slot.run->leases() : 0;
  return held;
}

size_t Pipeline::mistakes() const {
  return static_cast<size_t>(
      std::ranges::count_if(slots_, [](const Slot& slot) { return !slot.shown.error().empty(); }));
}

std::vector<wire::Progress::Run> Pipeline::progress() const {
  std::vector<wire::Progress::Run> all;
  for (const Slot& slot : slots_) {
    const bool is_searching = slot.run && slot.stage <= Stage::kSearch;
    wire::Progress::Run& run =
        all.emplace_back(is_searching ? progress_after(*slot.run, slot.shown) : slot.shown);
    const bool stands = phase_ != Phase::kNew && slot.stage == Stage::kIdle && !slot.needs_review;
    run.set_finished(has_finished() || stands || !run.error().empty());
    run.set_cross_device(run.finished() && run.error().empty() && !has_ended());
    if (slot.run) run.set_busy(static_cast<uint32_t>(slot.run->leases()));
  }
  return all;
}

}  // namespace tunefarm

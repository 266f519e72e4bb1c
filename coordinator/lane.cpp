#include "coordinator/lane.h"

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

Entrants leaders_in(const Run& run) {
  Entrants leaders;
  for (Profile& standing : run.standings())
    leaders.push_back({std::move(standing.config), standing.timing.time_ms});
  return leaders;
}

// A search's baseline races with its finalists, but is a leader only where it has earned that.
Entrants finalists_of_search(const Run& run) {
  Entrants leaders = leaders_in(run);
  leaders.resize(std::min(leaders.size(), RunLog::kFinalists));
  return leaders;
}

std::optional<Profile::Rival> raced_baseline_of(const Run& search) {
  const std::vector<RunLog::Standing> standings = search.run_log().standings();
  const auto place = std::ranges::find(standings, RunLog::kBaselineTrial, &RunLog::Standing::trial);
  if (place == standings.end()) return std::nullopt;
  return leaders_in(search).at(static_cast<size_t>(place - standings.begin()));
}

bool is_among(const Entrants& entrants, const Config& config) {
  const std::string key = config_key(config);
  return std::ranges::any_of(entrants,
                             [&](const Profile::Rival& each) { return config_key(each.config) == key; });
}

void add_note(wire::Progress::Run& shown, const std::string& note) {
  if (!note.empty()) shown.add_notes(note);
}

// With what a recheck before it found.
wire::Progress::Run progress_after(const Run& run, const wire::Progress::Run& earlier) {
  wire::Progress::Run shown = run.progress();
  shown.set_recheck(earlier.recheck());
  shown.set_moved(earlier.moved());
  shown.mutable_notes()->MergeFrom(earlier.notes());
  return shown;
}

}  // namespace

Lane::Lane(const Charter& charter, Descriptor device)
    : charter_(charter), device_(std::move(device)), device_class_(device_.device_class()) {
  for (const Sizes& sizes : charter_.problem.sizes) slots_.push_back({sizes});
  start_over();
}

std::string Lane::run_id(const Slot& slot, Stage stage) const {
  ensure(stage != Stage::kIdle, "only a stage with work has a run");
  return tunefarm::run_id(charter_.id, device_class_, slot.sizes, static_cast<RunKind>(stage));
}

bool Lane::makes_portfolio() const {
  return slots_.size() > 1 && !charter_.record.dispatch().is_off() && !device_.is_replay() &&
         charter_.problem.ranks_by_time();
}

void Lane::update_budgets() {
  for (Slot& slot : slots_) {
    if (slot.run) slot.run->set_budgets(charter_.budgets());
  }
}

void Lane::start_over() {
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

template <class Action>
void Lane::with_run(Slot& slot, const Action& action) {
  const Stage stage = slot.stage;
  std::string error;
  try {
    action();
    if (!slot.run->finished()) return;
    slot.stage = Stage::kIdle;
    for (Profile::Rival& racer : leaders_in(*slot.run)) slot.racers.push_back(std::move(racer.config));
    slot.raced_at = slot.run->run_log().raced_at();
    if (stage == Stage::kRecheck) end_recheck(slot);
    if (stage == Stage::kSearch) end_search(slot);
    if (stage == Stage::kReview) end_review(slot);
    if (stage == Stage::kGuests) end_guests(slot);
  } catch (const InputError& mistake) {
    error = mistake.what();
  } catch (const MalformedRecord& damage) {
    error = std::string(damage.what()) + "; use --fresh";
  }
  if (!error.empty()) {
    slot.stage = Stage::kIdle;
    if (slot.run && stage <= Stage::kSearch) slot.shown = slot.run->progress();
    if (stage == Stage::kGuests) {
      slot.shown.add_notes("other devices' winners could not be measured here: " + error);
    } else {
      slot.shown.set_error(slots_.size() > 1 ? fmt::format("{} (at {})", error, to_string(slot.sizes))
                                             : error);
    }
  }
  slot.shown.clear_busy();
  slot.entrants.clear();
  slot.run.reset();
}

void Lane::make_run(Slot& slot) {
  const wire::SearchSpec& search = charter_.record.search();
  const bool searches = slot.stage == Stage::kSearch;
  check_device_can_run(charter_.problem, device_);
  Run::Setup setup{.id = run_id(slot, slot.stage),
                   .campaign = charter_.id,
                   .problem = charter_.problem,
                   .device = device_,
                   .sizes = slot.sizes,
                   .search = {search.strategy(), search.seed(), search.window()},
                   .fresh = charter_.record.fresh(),
                   .warm = searches && search.warm_start() && !charter_.problem.graph,
                   .entrants = searches ? std::nullopt : std::optional(std::move(slot.entrants)),
                   .first_holds = search.recheck() && !slot.shown.moved() && !searches,
                   .excluded = excluded_};
  slot.run = std::make_shared<Run>(std::move(setup), charter_.context, charter_.crew);
  slot.run->set_budgets(charter_.budgets());
  if (slot.stage == Stage::kReview && is_outdated(*slot.run, slot)) slot.run->race_again();
}

std::optional<Profile> Lane::stored_profile(const Slot& slot) const {
  const Problem& problem = charter_.problem;
  return charter_.context.store.find_profile(problem.name, source_hash_of(problem, device_), device_,
                                             slot.sizes);
}

// A review that is carried on has the last word. So it must follow the search's race, and must not show one
// winner or time while the store answers with another.
bool Lane::is_outdated(const Run& review, const Slot& slot) const {
  const std::vector<Profile> standings = review.standings();
  if (standings.empty()) return false;
  if (review.run_log().raced_at() < slot.raced_at) return true;
  const std::optional<Profile> stored = stored_profile(slot);
  return stored && standings[0].verified >= stored->verified && !is_stored_as(standings[0], *stored);
}

bool Lane::has_reviewed(const Slot& slot) const {
  return charter_.context.store.log_length(run_id(slot, Stage::kReview)) > 0;
}

bool Lane::prepare_a_run() {
  if (phase_ == Phase::kNew) begin_searches();
  const auto due =
      std::ranges::find_if(slots_, [](const Slot& slot) { return !slot.run && slot.stage != Stage::kIdle; });
  if (due == slots_.end()) return false;
  charter_.context.commit();  // it reads its log, of which a part may still be in the batch
  with_run(*due, [&] { make_run(*due); });
  return true;
}

bool Lane::advance(bool may_host) {
  // Nobody waits for a class to come back for its guests' sake.
  if (has_finished() && charter_.crew.is_settled() && charter_.crew.count(device_class_) == 0) {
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
  return prepare_a_run() || enter_next_phase(may_host) || has_more;
}

bool Lane::enter_next_phase(bool may_host) {
  if (std::ranges::any_of(slots_, [](const Slot& slot) { return slot.stage != Stage::kIdle; })) return false;
  if (phase_ == Phase::kSearching) {
    begin_reviews();
  } else if (phase_ == Phase::kReviewing) {
    end_reviews();
  } else if (phase_ == Phase::kFinished && may_host) {
    begin_hosting();
  } else if (phase_ == Phase::kHosting) {
    phase_ = Phase::kEnded;
  } else {
    return false;
  }
  return true;
}

void Lane::begin_searches() {
  phase_ = Phase::kSearching;
  const bool rechecks = charter_.record.search().recheck();
  Store& store = charter_.context.store;
  charter_.context.commit();
  const std::vector<Profile> profiles =
      rechecks ? store.profiles_of(charter_.problem.name) : std::vector<Profile>();
  const std::vector<Pin> pins = rechecks ? store.pins_of(charter_.problem.name) : std::vector<Pin>();
  for (Slot& slot : slots_) {
    if (slot.run) continue;
    slot.stage = Stage::kSearch;
    if (!rechecks) continue;
    // What has begun goes on as it began, whatever it has stored since.
    const bool has_begun = store.log_length(run_id(slot, Stage::kRecheck)) > 0;
    if (!has_begun && store.log_length(run_id(slot, Stage::kSearch)) == 0)
      slot.entrants = with_pins(stored_leaders(profiles, charter_.problem, slot.sizes, device_), pins,
                                charter_.problem, slot.sizes, device_);
    if (has_begun || !slot.entrants.empty()) {
      slot.stage = Stage::kRecheck;
    } else {
      slot.shown.set_recheck("no winner that can run here was stored");
      slot.shown.set_moved(true);
    }
  }
}

void Lane::end_recheck(Slot& slot) {
  const Run& run = *slot.run;
  Recheck recheck = judge_leaders(run);
  // A search that has begun stays the campaign's result, whatever the leaders show when the lane starts over.
  recheck.has_moved =
      recheck.has_moved || charter_.context.store.log_length(run_id(slot, Stage::kSearch)) > 0;
  if (!recheck.has_moved) slot.shown = run.progress();
  slot.shown.set_recheck(recheck.finding);
  slot.shown.set_moved(recheck.has_moved);
  slot.leaders = leaders_in(run);
  // Leaders that have moved stay stale until the search has ended, but a winner that fails must go at once.
  const Publication publication =
      !recheck.has_moved || !run.run_log().passed(0) ? publish(run, charter_.context) : Publication();
  if (!publication.needs_duel) add_note(slot.shown, publication.note);
  slot.needs_review = recheck.has_moved ? !slot.leaders.empty()
                                        : publication.needs_duel || makes_portfolio() || has_reviewed(slot);
  if (recheck.has_moved) slot.stage = Stage::kSearch;
}

void Lane::end_search(Slot& slot) {
  slot.shown = progress_after(*slot.run, slot.shown);
  const Entrants found = finalists_of_search(*slot.run);
  slot.baseline = raced_baseline_of(*slot.run);
  slot.leaders.insert(slot.leaders.begin(), found.begin(), found.end());
  const Publication publication = publish(*slot.run, charter_.context);
  if (!publication.needs_duel) add_note(slot.shown, publication.note);
  slot.needs_review = slot.needs_review || publication.needs_duel || makes_portfolio() || has_reviewed(slot);
}

// With the variants of the portfolio that it may replace, so that they too are beaten side by side.
Entrants Lane::pool() {
  const wire::Dispatch& dispatch = charter_.record.dispatch();
  Portfolio ours{.source_hash = source_hash_of(charter_.problem, device_), .device = device_};
  std::vector<Entrants> leaders;
  std::vector<double> weights;
  for (const Slot& slot : slots_) {
    const auto size = static_cast<int>(weights.size());
    weights.push_back(dispatch.calls().empty() ? 1 : dispatch.calls(size) * slot.shown.best_ms());
    leaders.push_back(slot.leaders);
    ours.sizes.push_back({slot.sizes});
  }
  Entrants pool = pool_of(leaders, weights);
  for (Portfolio& earlier : charter_.context.store.portfolios_of(charter_.problem.name)) {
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

void Lane::begin_reviews() {
  phase_ = Phase::kReviewing;
  const Problem& problem = charter_.problem;
  charter_.context.commit();
  const auto& calls = charter_.record.dispatch().calls();
  table_.reset();
  if (makes_portfolio()) table_.emplace(pool(), std::vector<double>(calls.begin(), calls.end()));
  std::map<Sizes, std::vector<Config>> suspects;
  if (charter_.record.fresh() && !charter_.record.search().recheck() && problem.verified &&
      !device_.is_replay())
    suspects = wrong_by_other_campaigns(charter_.id, problem, device_, charter_.context.store);
  for (Slot& slot : slots_) {
    slot.needs_review = slot.needs_review || suspects.contains(slot.sizes);
    if (!slot.needs_review || !slot.shown.error().empty()) continue;
    Entrants entrants = slot.leaders;
    if (const std::optional<Profile> stored = stored_profile(slot))
      entrants.push_back({stored->config, stored->timing.time_ms});
    if (slot.baseline) entrants.push_back(*slot.baseline);
    // Any time will do: it makes them finalists, which are checked.
    for (Config& suspect : suspects[slot.sizes]) entrants.push_back({std::move(suspect), 1});
    if (table_) std::ranges::copy(table_->pool(), std::back_inserter(entrants));
    slot.entrants = fitting(entrants, problem, slot.sizes, device_);
    if (!slot.entrants.empty()) slot.stage = Stage::kReview;
  }
}

void Lane::end_review(Slot& slot) {
  const Run& run = *slot.run;
  const wire::Progress::Run review = run.progress();
  slot.shown.mutable_notes()->MergeFrom(review.notes());
  slot.shown.set_review_id(review.id());
  slot.shown.set_review_log_length(review.log_length());
  slot.shown.clear_best_ms();
  const Publication publication = publish(run, charter_.context);
  add_note(slot.shown, publication.note);
  if (table_) table_->add(static_cast<size_t>(&slot - slots_.data()), run);

  const Entrants raced = leaders_in(run);
  if (raced.empty()) return;
  slot.shown.set_best_ms(raced[0].time_ms);
  const bool is_own =
      is_among(slot.leaders, raced[0].config) || (table_ && is_among(table_->pool(), raced[0].config));
  if (!is_own && publication.note.empty()) {
    slot.shown.add_notes(
        fmt::format("the stored profile stays ({}): it has won side by side", in_brief(raced[0].config)));
  }
}

void Lane::end_reviews() {
  std::vector<Config> racers;
  for (const Slot& slot : slots_) {
    if (slot.shown.error().empty()) racers.insert(racers.end(), slot.racers.begin(), slot.racers.end());
  }
  // It starts over only for a configuration that it has not excluded before, so this comes to an end.
  const size_t known = excluded_.size();
  excluded_.merge(apply_wrong_results(charter_.id, charter_.problem, device_, racers, charter_.context));
  if (excluded_.size() > known) return start_over();

  excluded_.clear();
  const uint32_t most_variants = charter_.record.dispatch().most_variants();
  if (table_) {
    add_note(slots_[0].shown,
             table_->publish(most_variants > 0 ? most_variants : kUsualVariants, charter_.context));
  }
  table_.reset();
  phase_ = Phase::kFinished;
}

void Lane::begin_hosting() {
  phase_ = Phase::kHosting;
  const Problem& problem = charter_.problem;
  charter_.context.commit();
  const std::vector<Profile> profiles = charter_.context.store.profiles_of(problem.name);
  for (Slot& slot : slots_) {
    if (!slot.shown.error().empty() || !slot.shown.has_best_ms()) continue;
    Entrants guests = guests_of(profiles, problem, slot.sizes, device_);
    const Entrants own = guests.empty() ? Entrants() : stored_leaders(profiles, problem, slot.sizes, device_);
    std::erase_if(guests, [&](const Profile::Rival& guest) { return is_among(own, guest.config); });
    if (guests.empty() || own.empty()) continue;
    guests.insert(guests.begin(), own[0]);
    slot.entrants = std::move(guests);
    slot.stage = Stage::kGuests;
  }
}

// A guest replaces no profile: what a campaign stores must not depend on which other devices were there.
void Lane::end_guests(Slot& slot) {
  constexpr double kWorthSaying = 1.05;
  const Entrants raced = leaders_in(*slot.run);
  const std::optional<Outcome> host = slot.run->result_of(slot.run->run_log().entrants()[0].config);
  if (!slot.run->setup().problem.ranks_by_time() || raced.empty() || !host || !host->ok() ||
      host->timing->time_ms < kWorthSaying * raced[0].time_ms)
    return;
  slot.shown.add_notes(fmt::format("another device's leader ({}) is {:.3g}x as fast here: tune on, or pin it",
                                   in_brief(raced[0].config), host->timing->time_ms / raced[0].time_ms));
}

bool Lane::has_work() {
  bool found = false;
  for (Slot& slot : slots_) {
    if (slot.run && !found) with_run(slot, [&] { found = slot.run->has_work(); });
  }
  return found;
}

std::optional<std::pair<Job, std::weak_ptr<Run>>> Lane::take_job(const std::string& worker,
                                                                 size_t lookahead) {
  for (Slot& slot : slots_) {
    std::optional<Job> job;
    if (slot.run) with_run(slot, [&] { job = slot.run->take_job(worker, lookahead); });
    if (job) return std::pair(std::move(*job), std::weak_ptr(slot.run));
  }
  return std::nullopt;
}

void Lane::complete(const std::shared_ptr<Run>& run, const Job& job, const wire::Answer& answer,
                    const std::string& worker) {
  with_run(*std::ranges::find(slots_, run, &Slot::run), [&] { run->complete(job, answer, worker); });
}

void Lane::distrust(const std::string& worker, const std::string& reason) {
  for (Slot& slot : slots_) {
    if (slot.run) with_run(slot, [&] { slot.run->distrust(worker, reason); });
  }
}

size_t Lane::leases() const {
  size_t held = 0;
  for (const Slot& slot : slots_) held += slot.run ? slot.run->leases() : 0;
  return held;
}

size_t Lane::mistakes() const {
  return static_cast<size_t>(
      std::ranges::count_if(slots_, [](const Slot& slot) { return !slot.shown.error().empty(); }));
}

std::vector<wire::Progress::Run> Lane::progress() const {
  std::vector<wire::Progress::Run> all;
  for (const Slot& slot : slots_) {
    const bool is_searching = slot.run && slot.stage <= Stage::kSearch;
    wire::Progress::Run& run =
        all.emplace_back(is_searching ? progress_after(*slot.run, slot.shown) : slot.shown);
    const bool stands = phase_ != Phase::kNew && slot.stage == Stage::kIdle && !slot.needs_review;
    run.set_finished(has_finished() || stands || !run.error().empty());
    run.set_hosting(run.finished() && run.error().empty() && !has_ended());
    if (slot.run) run.set_busy(static_cast<uint32_t>(slot.run->leases()));
  }
  return all;
}

}  // namespace tunefarm

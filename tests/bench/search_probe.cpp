// The product's spaces and strategies, driven without a farm, for the benchmarks. Each mode prints JSON.
//
//   scores STRATEGY PRIOR SEEDS TRIALS FILE [OTHER...]
//     The score after each trial, for each seed. PRIOR is none, whole, sparse or reversed, and is made of the
//     other files.
//   sweeps WAY COMPILERS SEEDS LIMIT FILE...
//     For each seed, the figures of `auto` in simulated time, with a file for each size. WAY is pipelined,
//     in-order, or contrary, which reverses the times of every third size. LIMIT is a number of trials, of
//     seconds such as 20s, or none.
//   space FILE
//     The valid count, and the seconds to load and count.
//   cost FILE TRIALS
//     The seconds of each proposal of `auto`.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <numeric>

#include "common/json_value.h"
#include "common/system.h"
#include "problem/recording/recording.h"
#include "tests/bench/virtual_farm.h"

namespace tunefarm {
namespace {

double time_of(const Outcome& outcome) { return outcome.ok() ? outcome.timing->time_ms : kFailedTime; }

// A recording as a space with an outcome for each point.
struct RecordedSize {
  explicit RecordedSize(const std::string& path, bool is_reversed = false)
      : recording(RecordingFile::read(path).recording),
        problem(load_problem(ProblemFiles::on_disk(path))),
        space(space_of(problem, problem.sizes[0], nullptr)) {
    for (size_t entry = 0; entry < recording->size(); ++entry) {
      Outcome& outcome = outcomes[space.point_of(recording->config(entry)).value()] =
          recording->outcome(entry);
      if (outcome.ok() && is_reversed) {
        const double best_ms = time_of(recording->outcome(recording->fastest().value()));
        outcome.timing->time_ms = best_ms * best_ms / outcome.timing->time_ms;
      }
      optimum_ms = std::min(optimum_ms, time_of(outcome));
    }
  }

  [[nodiscard]] Sweep::Size for_sweep(Prior prior = {}) const {
    return {space, opening_of(problem, space), std::move(prior), 0};
  }
  [[nodiscard]] double score_of(const Outcome& outcome) const { return optimum_ms / time_of(outcome); }

  std::shared_ptr<const Recording> recording;
  Problem problem;
  Space space;
  std::unordered_map<Point, Outcome, PointHash> outcomes;
  double optimum_ms = kFailedTime;
};

VirtualFarm::Outcomes outcomes_of(const std::deque<RecordedSize>& sizes) {
  return [&](size_t size, const Point& point) -> const Outcome& { return sizes[size].outcomes.at(point); };
}

Experience experience_of(const Recording& recording, const Space& space, const std::string& kind,
                         Random& random) {
  constexpr size_t kSparseTrials = 100;
  std::vector<size_t> entries(recording.size());
  std::iota(entries.begin(), entries.end(), 0);
  if (kind == "sparse") {
    random.shuffle(entries);
    entries.resize(std::min(entries.size(), kSparseTrials));
  }
  Experience experience;
  for (const size_t entry : entries) {
    const std::optional<Point> point = space.point_of(recording.config(entry));
    if (!point) continue;
    const double time = time_of(recording.outcome(entry));
    experience.points.push_back(*point);
    experience.times.push_back(kind == "reversed" && time != kFailedTime ? 1 / time : time);
  }
  return experience;
}

Json scores(const std::vector<std::string>& words) {
  std::deque<RecordedSize> sizes;
  const RecordedSize& size = sizes.emplace_back(words.at(5));
  const size_t trials = std::stoul(words[4]);
  std::vector<RecordingFile> others;
  for (size_t i = 6; i < words.size() && words[2] != "none"; ++i) {
    others.push_back(RecordingFile::read(words[i]));
  }

  Json curves = Json::array();
  for (uint64_t seed = 0; seed < std::stoul(words[3]); ++seed) {
    Random random(seed);
    Prior prior;
    for (const RecordingFile& other : others) {
      prior.push_back(experience_of(*other.recording, size.space, words[2], random));
    }
    Sweep sweep({size.for_sweep(std::move(prior))}, {words[1], seed});
    const VirtualFarm farm(sweep, 1, outcomes_of(sizes), {.trials = trials});
    std::vector<double> curve;
    for (const VirtualFarm::Trial& trial : farm.trials())
      curve.push_back(std::max(curve.empty() ? 0 : curve.back(), size.score_of(*trial.outcome)));
    curve.resize(trials, curve.back());
    curves.push_back(curve);
  }
  return curves;
}

// Returns one size's figures of a sweep that has ended. A size that never came near its optimum counts as
// having done so at the end.
Json figures_of(const VirtualFarm& farm, size_t index, const RecordedSize& size) {
  constexpr double kNear = 0.95;
  constexpr size_t kEarlyTrials = 50;
  double score = 0;
  double near_s = farm.seconds();
  size_t trials = 0;
  size_t early_failures = 0;
  for (const VirtualFarm::Trial& trial : farm.trials()) {
    if (trial.id.size != index || !trial.result) continue;
    score = std::max(score, size.score_of(*trial.outcome));
    if (size.score_of(*trial.outcome) >= kNear) near_s = std::min(near_s, trial.ended_ms / 1000);
    ++trials;
    if (trial.id.trial < kEarlyTrials && !trial.outcome->ok()) ++early_failures;
  }
  return {{"score", score},
          {"near_s", near_s},
          {"trials", trials},
          {"early_failures", static_cast<double>(early_failures) / kEarlyTrials}};
}

VirtualFarm::Setup setup_of(const std::string& way, const std::string& compilers, const std::string& limit) {
  VirtualFarm::Setup setup{.compilers = std::stoul(compilers), .is_in_order = way == "in-order"};
  if (limit == "none") {
    setup.until_converged = true;
  } else if (limit.ends_with('s')) {
    setup.seconds = std::stod(limit);
  } else {
    setup.trials = std::stoul(limit);
  }
  return setup;
}

Json sweeps(const std::vector<std::string>& words) {
  constexpr size_t kWindowInOrder = 8;
  const VirtualFarm::Setup setup = setup_of(words.at(1), words.at(2), words.at(4));
  std::deque<RecordedSize> sizes;
  std::vector<Sweep::Size> swept;
  for (size_t i = 5; i < words.size(); ++i) {
    const bool is_reversed = words[1] == "contrary" && sizes.size() % 3 == 0;
    swept.push_back(sizes.emplace_back(words[i], is_reversed).for_sweep());
    if (!std::ranges::equal(sizes.back().space.axes(), sizes[0].space.axes(), {}, &Axis::values,
                            &Axis::values))
      throw InputError(Place{words[i]}, "its parameters' values are not those of the first file");
  }

  Json runs = Json::array();
  for (uint64_t seed = 0; seed < std::stoul(words[3]); ++seed) {
    const std::clock_t start = std::clock();
    Sweep sweep(swept, {"auto", seed, setup.is_in_order ? std::optional(kWindowInOrder) : std::nullopt});
    const VirtualFarm farm(sweep, sizes.size(), outcomes_of(sizes), setup);
    const double cpu_ms = 1000 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    Json run{{"seconds", farm.seconds()},
             {"programs", farm.programs()},
             {"busy", farm.busy_share(farm.seconds())},
             {"busy_while_proposing", farm.busy_share(farm.last_proposal_s())},
             {"proposal_ms", cpu_ms / static_cast<double>(farm.trials().size())}};
    for (size_t size = 0; size < sizes.size(); ++size)
      run["sizes"].push_back(figures_of(farm, size, sizes[size]));
    runs.push_back(std::move(run));
  }
  return runs;
}

Json space_time(const std::string& path) {
  const double start = steady_seconds();
  const Problem problem = load_problem(ProblemFiles::on_disk(path));
  const Count valid = space_of(problem, problem.sizes[0], nullptr).count();
  return {{"valid", static_cast<double>(valid)}, {"seconds", steady_seconds() - start}};
}

// Gives every trial a random time.
struct Noise final : Evidence {
  [[nodiscard]] const Observation* result_of(TrialId trial) const override {
    return &results.at(trial.trial);
  }
  [[nodiscard]] double compiles_for_over_ms(TrialId /*trial*/) const override { return 0; }

  std::vector<Observation> results;
};

// Times are noise: what a proposal costs does not depend on them.
Json proposal_costs(const std::string& path, size_t trials) {
  const Problem problem = load_problem(ProblemFiles::on_disk(path));
  const Space space = space_of(problem, problem.sizes[0], nullptr);
  Sweep sweep({{space, opening_of(problem, space), {}, 0}}, {});
  Random random(0);
  Noise noise;
  std::vector<double> seconds;
  for (double start = steady_seconds();
       seconds.size() < trials && !sweep.observe(noise) && sweep.propose(0);) {
    noise.results.push_back({.score = 1 + random.unit()});
    seconds.push_back(steady_seconds() - start);
    start += seconds.back();
  }
  return seconds;
}

Json result_of_mode(const std::vector<std::string>& words) {
  const std::string& mode = words.at(0);
  if (mode == "scores") return scores(words);
  if (mode == "sweeps") return sweeps(words);
  if (mode == "space") return space_time(words.at(1));
  return proposal_costs(words.at(1), std::stoul(words.at(2)));
}

}  // namespace
}  // namespace tunefarm

int main(int argc, char** argv) try {
  using namespace tunefarm;
  fmt::print("{}\n", dump(result_of_mode({argv + 1, argv + argc})));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}

// The product's spaces and strategies, driven without a farm, for the benchmarks. Each mode prints JSON.
//   scores STRATEGY PRIOR SEEDS TRIALS FILE [OTHER...]   the score after each trial, for each seed; PRIOR is
//   none,
//                                                        whole, sparse or reversed, and is made of the others
//   space FILE                                           the valid count, and the seconds to load and count
//   cost FILE TRIALS                                     the seconds of each proposal of auto
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "common/json_value.h"
#include "common/system.h"
#include "problem/recording/recording.h"
#include "search/search.h"

namespace tunefarm {
namespace {

double time_of(const Outcome& outcome) { return outcome.ok() ? outcome.timing->time_ms : kFailedTime; }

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
  const auto recording = RecordingFile::read(words.at(5)).recording;
  const Problem problem = load_problem(ProblemFiles::on_disk(words[5]));
  const Space space = space_of(problem, problem.sizes[0], nullptr);
  std::vector<RecordingFile> others;
  for (size_t i = 6; i < words.size() && words[2] != "none"; ++i) {
    others.push_back(RecordingFile::read(words[i]));
  }
  const double optimum = time_of(recording->outcome(recording->fastest().value()));

  Json curves = Json::array();
  for (uint64_t seed = 0; seed < std::stoul(words[3]); ++seed) {
    Random random(seed);
    Prior prior;
    for (const RecordingFile& other : others) {
      prior.push_back(experience_of(*other.recording, space, words[2], random));
    }
    Search search(space, opening_of(problem, space), {words[1], seed}, std::move(prior));
    const auto time_at = [&](size_t trial) {
      return time_of(*recording->find(space.config_at(search.points()[trial])));
    };
    std::vector<double> curve;
    for (double best = kFailedTime; curve.size() < std::stoul(words[4]); curve.push_back(optimum / best)) {
      if (search.propose()) best = std::min(best, time_at(curve.size()));
    }
    curves.push_back(curve);
  }
  return curves;
}

Json space_time(const std::string& path) {
  const double start = steady_seconds();
  const Problem problem = load_problem(ProblemFiles::on_disk(path));
  const Count valid = space_of(problem, problem.sizes[0], nullptr).count();
  return {{"valid", static_cast<double>(valid)}, {"seconds", steady_seconds() - start}};
}

// Times are noise: what a proposal costs does not depend on them.
Json proposal_costs(const std::string& path, size_t trials) {
  const Problem problem = load_problem(ProblemFiles::on_disk(path));
  const Space space = space_of(problem, problem.sizes[0], nullptr);
  Search search(space, opening_of(problem, space), {});
  Random random(0);
  std::vector<double> seconds;
  for (double start = steady_seconds();
       seconds.size() < trials && search.propose();) {
    seconds.push_back(steady_seconds() - start);
    start += seconds.back();
  }
  return seconds;
}

}  // namespace
}  // namespace tunefarm

int main(int argc, char** argv) try {
  using namespace tunefarm;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string& mode = words.at(0);
  fmt::print("{}\n", dump(mode == "scores"
                              ? scores(words)
                              : (mode == "space" ? space_time(words.at(1))
                                                 : proposal_costs(words.at(1), std::stoul(words.at(2))))));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}

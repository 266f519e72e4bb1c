#include "search/ledger.h"

#include <algorithm>

namespace tunefarm {

void Ledger::add_size(const Space& space, size_t program_group) {
  const auto is_same = [](const Axis& a, const Axis& b) { return a.name == b.name && a.values == b.values; };
  const auto alike = std::ranges::find_if(sizes_, [&](const Size& size) {
    return std::ranges::equal(size.space->axes(), space.axes(), is_same);
  });
  sizes_.push_back({&space, program_group, static_cast<size_t>(alike - sizes_.begin())});
  ++groups_[program_group].sizes;
}

size_t Ledger::add_trial(size_t size, const Point& point) {
  const std::string key = config_key(sizes_[size].space->config_at(point));
  const size_t configuration = configuration_of_key_.emplace(key, configurations_.size()).first->second;
  if (configuration == configurations_.size()) configurations_.push_back({size, point});

  ProgramGroup& group = groups_.at(sizes_[size].program_group);
  const size_t program =
      group.program_of_configuration.emplace(configuration, programs_.size()).first->second;
  if (program == programs_.size()) {
    programs_.push_back({configuration});
    group.programs.push_back(program);
  }
  sizes_[size].programs.push_back(program);
  return program;
}

void Ledger::add_result(TrialId trial, const Observation& result) {
  const size_t number = sizes_[trial.size].programs.at(trial.trial);
  Program& program = programs_[number];
  if (!program.first_result) {
    program.first_result = result;
    program.first_size = trial.size;
    built_.push_back(number);
  }
  program.has_passed = program.has_passed || result.ok();

  Results& results = sizes_[trial.size].results;
  if (results.scores.emplace(program.configuration, result.ok() ? result.score : kFailedTime).second)
    results.configurations.push_back(program.configuration);
  if (result.ok() && result.score < results.best_score.value_or(kFailedTime)) {
    results.best_score = result.score;
    results.best_time_ms = result.time_ms;
  }
}

const Ledger::Program& Ledger::program_at(size_t size, const Point& point) const {
  const size_t configuration = configuration_of_key_.at(config_key(sizes_[size].space->config_at(point)));
  return programs_[groups_.at(sizes_[size].program_group).program_of_configuration.at(configuration)];
}

const std::vector<size_t>& Ledger::programs_for(size_t size) const {
  return groups_.at(sizes_[size].program_group).programs;
}

size_t Ledger::sharers_of(size_t size) const { return groups_.at(sizes_[size].program_group).sizes; }

std::optional<Point> Ledger::point_at(size_t size, size_t configuration) const {
  const auto& [origin, point] = configurations_[configuration];
  if (sizes_[origin].first_with_its_axes == sizes_[size].first_with_its_axes) return point;
  return sizes_[size].space->point_of(sizes_[origin].space->config_at(point));
}

}  // namespace tunefarm

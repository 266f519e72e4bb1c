#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "search/evidence.h"
#include "search/space.h"

namespace tunefarm {

// What all sizes of a sweep have proposed, and the results that it has taken in. Through it, a strategy at
// one size learns from the others.
class Ledger {
 public:
  // A configuration in a program group. It is compiled once for all sizes of the group.
  struct Program {
    size_t configuration;
    std::optional<Observation> first_result;
    size_t first_size = 0;  // the size of that result
    bool has_passed = false;
  };
  // The results of one size.
  struct Results {
    std::unordered_map<size_t, double> scores;  // by configuration
    std::vector<size_t> configurations;         // in the order of their results
    std::optional<double> best_score;
    double best_time_ms = 0;  // of the trial that has the best score
  };

  // The space must outlive the ledger.
  void add_size(const Space& space, size_t program_group);
  // Adds a size's next trial, and returns its program. Programs and configurations are numbered from 0 in the
  // order of their first trials.
  size_t add_trial(size_t size, const Point& point);
  void add_result(TrialId trial, const Observation& result);

  [[nodiscard]] size_t sizes() const { return sizes_.size(); }
  [[nodiscard]] const Results& results(size_t size) const { return sizes_[size].results; }
  [[nodiscard]] const Program& program(size_t number) const { return programs_[number]; }
  // Returns the program of a point that the size has proposed.
  [[nodiscard]] const Program& program_at(size_t size, const Point& point) const;
  // Returns the programs that have a result, in the order of their first results.
  [[nodiscard]] const std::vector<size_t>& built() const { return built_; }
  // Returns the programs of a size's group, in the order of their first trials.
  [[nodiscard]] const std::vector<size_t>& programs_for(size_t size) const;
  // Returns how many sizes use the programs of this one, itself included.
  [[nodiscard]] size_t sharers_of(size_t size) const;
  // Returns a configuration's point at a size, or nothing if the size's space lacks one of its values. Does
  // not check the constraints.
  [[nodiscard]] std::optional<Point> point_at(size_t size, size_t configuration) const;

 private:
  // A configuration as a point of one size's space.
  struct Located {
    size_t size;
    Point point;
  };
  struct Size {
    const Space* space;
    size_t program_group;
    size_t first_with_its_axes;    // sizes with the same number have the same points
    std::vector<size_t> programs;  // one for each trial
    Results results;
  };
  struct ProgramGroup {
    size_t sizes = 0;
    std::vector<size_t> programs;
    std::unordered_map<size_t, size_t> program_of_configuration;
  };

  std::vector<Size> sizes_;
  std::map<size_t, ProgramGroup> groups_;
  std::vector<Located> configurations_;
  std::unordered_map<std::string, size_t> configuration_of_key_;
  std::vector<Program> programs_;
  std::vector<size_t> built_;
};

}  // namespace tunefarm

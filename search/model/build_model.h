#pragma once

#include <map>
#include <set>

#include "search/ledger.h"
#include "search/model/additive_model.h"

namespace tunefarm {

// Predicts what compiling a configuration will take, and whether the program will fit the device. It learns
// from the programs of all sizes.
//
// No limit is known beforehand. A resource has one where programs fail that use more of it than any program
// that has passed.
class BuildModel {
 public:
  struct Forecast {
    std::optional<Eigen::ArrayXf> compile_ms;  // nothing while no compile time is known
    Eigen::ArrayXf chance_to_fit;
  };

  // The ledger and the axes must outlive the model.
  BuildModel(const Ledger& ledger, size_t size, const std::vector<Axis>& axes);

  // Learns from the programs that the ledger has gained.
  void catch_up();
  [[nodiscard]] size_t programs_seen() const { return seen_; }
  [[nodiscard]] Forecast forecast(std::span<const Point> points) const;
  // Returns whether the program has shown that it cannot be compiled, or does not fit.
  [[nodiscard]] bool is_unusable(const Ledger::Program& program) const;
  // Returns whether the program is known to pass a resource's limit.
  [[nodiscard]] bool is_over_limit(const Ledger::Program& program) const;

 private:
  struct Resource {
    AdditiveModel logarithm;
    std::optional<int64_t> most_that_passed;
    std::multiset<int64_t> excesses;  // the greater amounts, all of programs that failed
  };

  void learn(const Ledger::Program& program);
  [[nodiscard]] Eigen::ArrayXf chance_within_limit(std::span<const Point> points) const;

  const Ledger& ledger_;
  size_t size_;
  const std::vector<Axis>& axes_;
  AdditiveModel untrained_;
  AdditiveModel log_compile_ms_;
  std::map<std::string, Resource> resources_;
  std::optional<std::string> limited_;  // the resource that explains the most failures
  size_t seen_ = 0;
};

}  // namespace tunefarm

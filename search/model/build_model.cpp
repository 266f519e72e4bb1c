#include "search/model/build_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/model/similarity.h"

namespace tunefarm {
namespace {

// Returns whether a program with this status may have asked too much of the device.
bool may_not_fit(Status status) {
  return status == Status::kCompileError || status == Status::kOverLimits || status == Status::kLaunchError;
}

double logarithm_of(int64_t amount) { return std::log1p(static_cast<double>(std::max<int64_t>(amount, 0))); }

// Returns each point's chance to fit, by its values alone. Tiles, stages and unrolling multiply, so a
// configuration with nothing but large values is unlikely to.
Eigen::ArrayXf chance_by_bulk(const std::vector<Axis>& axes, std::span<const Point> points) {
  constexpr float kBulkOfEvenChance = 0.3F;  // about one standard deviation
  constexpr float kSteepness = 6;
  Eigen::ArrayXf bulk = Eigen::ArrayXf::Zero(std::ssize(points));
  float ordered_axes = 0;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const std::vector<float> positions = positions_of(axes[axis]);
    const float mean =
        std::accumulate(positions.begin(), positions.end(), 0.0F) / static_cast<float>(positions.size());
    if (positions.size() < 3 || mean == 0) continue;
    ++ordered_axes;
    float* sum = bulk.data();
    for (const Point& point : points) *sum++ += positions[point[axis]] - mean;
  }
  bulk /= std::sqrt(std::max(ordered_axes, 1.0F));
  return 1 / (1 + ((bulk - kBulkOfEvenChance) * kSteepness).exp());
}

}  // namespace

BuildModel::BuildModel(const Ledger& ledger, size_t size, const std::vector<Axis>& axes)
    : ledger_(ledger), size_(size), axes_(axes), untrained_(axes), log_compile_ms_(untrained_) {}

void BuildModel::catch_up() {
  // Among hundreds of sizes, a sample of the others' programs must do.
  constexpr size_t kMaxAtOnce = 64;
  const std::vector<size_t>& built = ledger_.built();
  if (built.size() > seen_ + kMaxAtOnce) seen_ = built.size() - kMaxAtOnce;
  for (; seen_ < built.size(); ++seen_) learn(ledger_.program(built[seen_]));

  limited_.reset();
  size_t most_explained = 0;
  for (const auto& [name, resource] : resources_) {
    if (!resource.most_that_passed || resource.excesses.size() <= most_explained) continue;
    most_explained = resource.excesses.size();
    limited_ = name;
  }
}

void BuildModel::learn(const Ledger::Program& program) {
  constexpr size_t kMaxResources = 8;
  const Observation& result = *program.first_result;
  const std::optional<Point> point = ledger_.point_at(size_, program.configuration);
  if (point && result.compile_ms) log_compile_ms_.add(*point, std::log1p(std::max(*result.compile_ms, 0.0)));

  for (const auto& [name, amount] : result.resources) {
    if (!resources_.contains(name) && resources_.size() < kMaxResources)
      resources_.emplace(name, Resource{untrained_});
    const auto found = resources_.find(name);
    if (found == resources_.end()) continue;
    Resource& resource = found->second;
    if (point && amount > 0) resource.logarithm.add(*point, logarithm_of(amount));
    if (amount <= resource.most_that_passed) continue;
    if (result.ok()) {
      resource.most_that_passed = amount;
      resource.excesses.erase(resource.excesses.begin(), resource.excesses.upper_bound(amount));
    } else if (may_not_fit(result.status)) {
      resource.excesses.insert(amount);
    }
  }
}

BuildModel::Forecast BuildModel::forecast(std::span<const Point> points) const {
  constexpr size_t kProgramsOfCaution = 16;
  Forecast forecast{std::nullopt, chance_within_limit(points)};
  if (seen_ < kProgramsOfCaution) forecast.chance_to_fit *= chance_by_bulk(axes_, points);
  if (log_compile_ms_.examples() > 0) forecast.compile_ms = log_compile_ms_.predict(points).values.exp();
  return forecast;
}

Eigen::ArrayXf BuildModel::chance_within_limit(std::span<const Point> points) const {
  if (!limited_ || resources_.at(*limited_).logarithm.examples() == 0)
    return Eigen::ArrayXf::Ones(std::ssize(points));
  const Resource& resource = resources_.at(*limited_);
  const auto [amounts, error] = resource.logarithm.predict(points);
  const auto limit = static_cast<float>(
      (logarithm_of(*resource.most_that_passed) + logarithm_of(*resource.excesses.begin())) / 2);

  // A few failures may have had another cause, so some chance remains beyond the limit.
  constexpr float kSteepness = 3;  // of the logistic function, for each standard deviation
  constexpr float kMaxExponent = 30;
  const float doubt = std::pow(1 + static_cast<float>(resource.excesses.size()), -4.0F);
  return doubt + (1 - doubt) / (1 + ((amounts - limit) * (kSteepness / error)).min(kMaxExponent).exp());
}

bool BuildModel::is_over_limit(const Ledger::Program& program) const {
  if (!limited_ || program.has_passed || !program.first_result) return false;
  const auto amount = program.first_result->resources.find(*limited_);
  return amount != program.first_result->resources.end() && may_not_fit(program.first_result->status) &&
         amount->second > resources_.at(*limited_).most_that_passed;
}

// A size at which nothing has passed may itself be at fault, so its failures prove nothing for the others.
// Nor does a launch that is over the limits, as its grid or scratch may depend on the size.
bool BuildModel::is_unusable(const Ledger::Program& program) const {
  if (program.has_passed || !program.first_result) return false;
  return is_over_limit(program) || (program.first_result->status == Status::kCompileError &&
                                    ledger_.results(program.first_size).best_score);
}

}  // namespace tunefarm

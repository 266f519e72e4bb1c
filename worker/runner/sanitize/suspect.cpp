#include "worker/runner/sanitize/suspect.h"

#include <algorithm>
#include <functional>

#include "common/wire/convert.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm {
namespace {

// Returns whether a launch keeps enough of the tuned one's work-groups for them to race: two along each axis,
// and four in all.
bool keeps_several_groups(const BoundLaunch& launch, const BoundLaunch& tuned) {
  constexpr size_t kUsualItems = 64;  // along an axis, where the driver chooses
  const auto groups_of = [](const BoundLaunch& each, size_t axis) {
    return std::max<size_t>(each.global[axis] / (each.local.empty() ? kUsualItems : each.local[axis]), 1);
  };
  if (launch.index != tuned.index) return false;
  size_t kept = 1;
  size_t all = 1;
  for (size_t axis = 0; axis < tuned.global.size(); ++axis) {
    if (groups_of(launch, axis) < std::min<size_t>(groups_of(tuned, axis), 2)) return false;
    kept *= groups_of(launch, axis);
    all *= groups_of(tuned, axis);
  }
  return kept >= std::min<size_t>(all, 4);
}

// Returns the least value that a size should keep for a tiled loop over it to have two rounds. The tile is
// taken to be one of the parameters.
int64_t room_for_two_tiles(const Config& config) {
  constexpr int64_t kMaxTile = 128;
  int64_t tile = 1;
  for (const auto& [name, value] : config) {
    if (value.is_integer() && value.integer() <= kMaxTile) tile = std::max(tile, value.integer());
  }
  return 2 * tile;
}

}  // namespace

Suspect::Suspect(const Problem& problem, const wire::Task& task)
    : problem_(problem),
      task_(task),
      device_(from_wire(task.device())),
      config_(config_from(task.configs().at(0))),
      tuned_(sizes_from(task.sizes().at(0))),
      named_(allowed_check_sizes(problem, tuned_, config_, device_)) {
  if (task.has_size_condition()) condition_.emplace(task.size_condition(), Place{"the sizes that passed"});
}

Plan Suspect::plan_at(const Sizes& sizes) const { return plan_variant(problem_, sizes, config_, device_); }

sim::Amount Suspect::amount_at(const Sizes& sizes) const { return sim::amount_at(problem_, sizes, device_); }

bool Suspect::answers_for(const Sizes& sizes) const {
  return sizes == tuned_ || std::ranges::count(named_, sizes) > 0 ||
         (condition_ && condition_->evaluate(scope_of(sizes)).truth());
}

std::vector<Sizes> Suspect::ladder() const {
  std::vector<Sizes> steps = sim::allowed_shrunk_sizes(problem_, tuned_, config_, device_);
  const auto is_answered_for = [&](const Sizes& sizes) { return answers_for(sizes); };
  if (condition_ && std::ranges::any_of(steps, is_answered_for))
    std::erase_if(steps, std::not_fn(is_answered_for));

  // A problem that cannot shrink has only the sizes that it names.
  const auto elements = [&](const Sizes& sizes) { return amount_at(sizes).elements; };
  if (steps.empty()) {
    std::ranges::copy_if(named_, std::back_inserter(steps),
                         [&](const Sizes& sizes) { return elements(sizes) < elements(tuned_); });
    std::ranges::stable_sort(steps, std::greater(), elements);
  }
  steps.insert(steps.begin(), tuned_);
  return steps;
}

size_t Suspect::small_step(const std::vector<Sizes>& ladder, double min_elements) const {
  const Plan tuned = plan_at(tuned_);
  const auto has_room = [&](const Sizes::value_type& size) {
    return size.second >= std::min(tuned_.at(size.first), room_for_two_tiles(config_));
  };
  const auto will_do = [&](const Sizes& sizes) {
    return amount_at(sizes).elements >= min_elements && std::ranges::all_of(sizes, has_room) &&
           std::ranges::equal(plan_at(sizes).launches, tuned.launches, keeps_several_groups);
  };
  size_t step = 0;
  while (step + 1 < ladder.size() && will_do(ladder[step + 1])) ++step;
  return step;
}

std::string contents_to_sanitize_with(const BoundArgument& buffer, const ProblemFiles& files) {
  // The period is a prime, so that the rows of a matrix differ. Random integers may be indices, which would
  // collide if they repeated.
  constexpr size_t kPeriod = 16'381;
  const Fill fill = buffer.spec->fill;
  const bool may_repeat = fill == Fill::kConstant || fill == Fill::kPoison ||
                          (fill == Fill::kRandom && buffer.traits().is_floating_point);
  if (buffer.count <= kPeriod || !may_repeat) return initial_contents(buffer, files);

  BoundArgument first = buffer;
  first.count = kPeriod;
  const std::string period = initial_contents(first, files);
  std::string contents;
  contents.reserve(buffer.bytes());
  while (contents.size() < buffer.bytes()) contents.append(period, 0, buffer.bytes() - contents.size());
  return contents;
}

}  // namespace tunefarm

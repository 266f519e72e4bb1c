#include "choice/c_decisions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "choice/assurance_format.h"
#include "choice/device_groups.h"
#include "choice/stages.h"
#include "common/c_string.h"

namespace tunefarm {
namespace {

// Serialises tables of decisions as the C types of header/plans.c. Each add_ method that returns a string
// returns a C initializer.
class DecisionWriter {
 public:
  DecisionWriter(const Catalog& catalog, CTables& tables) : catalog_(catalog), tables_(tables) {}

  // Consecutive stages with one match have the same groups of devices, so they share each group's entry.
  CDecisions write() {
    for (std::span<const Stage> rest = decisions::kStages; !rest.empty();) {
      const Match match = rest.front().match;
      const std::span stages(
          rest.begin(), std::ranges::find_if(rest, [&](const Stage& stage) { return stage.match != match; }));
      for (const Descriptor& devices : known_groups(catalog_, match)) add_steps_of_group(devices, stages);
      rest = rest.subspan(stages.size());
    }
    for (const Group& group : groups_) add_group(group);
    return {groups_.size(), std::move(variants_)};
  }

 private:
  using Stage = decisions::Stage;

  // A group's entry waits until all variants are numbered, as it lists those that failed.
  struct Group {
    Match match;
    Descriptor devices;               // with the limits that are assumed for them
    std::string steps;                // their span
    std::vector<std::string> failed;  // by config_key()
  };

  void add_steps_of_group(const Descriptor& devices, std::span<const Stage> stages) {
    // No device is in the group of a generation that the stage does not apply to.
    const Match match = stages.front().match;
    if (match == Match::kGeneration && !stages.front().applies_to(devices)) return;

    const Inquiry inquiry(
        catalog_, {.device = devices, .is_described = true, .prefers_portfolio = true, .must_launch = true},
        Coverage::kAnySize);
    std::vector<std::string> steps;
    for (const Stage& stage : stages) {
      for (const decisions::Step& step : decisions::steps_of(stage, inquiry)) {
        if (!step.rows.empty()) steps.push_back(add_step(step, inquiry));
      }
    }
    // A model keeps its entry without steps too, for its names, its limits and its failures.
    if (steps.empty() && match != Match::kExact) return;
    groups_.push_back({match, inquiry.device, tables_.add_rows("steps", steps), inquiry.failed_here()});
  }

  // A row that was tuned at several sizes is written once for each, and these share its branches.
  std::string add_step(const decisions::Step& step, const Inquiry& inquiry) {
    // These are in the order of decisions::Selection.
    constexpr std::array kSelections{"TFH_ALL_ROWS", "TFH_TUNED_HERE", "TFH_NEAREST", "TFH_NEAREST_FIRST"};
    std::vector<std::string> rows;
    for (const decisions::Row& row : step.rows) {
      std::vector<std::string> branches;
      branches.reserve(row.branches.size());
      for (const decisions::Branch& branch : row.branches) branches.push_back(add_branch(branch, inquiry));
      const std::string span = tables_.add_rows("branches", branches);
      for (const Sizes* tuned : row.tuned_sizes)
        rows.push_back(fmt::format("{{{}, {}}}", add_sizes(*tuned), span));
    }
    return fmt::format("{{{}, {}}}", kSelections.at(static_cast<size_t>(step.selection)),
                       tables_.add_rows("rows", rows));
  }

  // Adds a value for each of the problem's sizes, and returns the index of the first.
  int add_sizes(const Sizes& tuned) {
    constexpr int64_t kUnknownSize = -1;
    Value::List sizes;
    for (const auto& size : catalog_.problem->main_size)
      sizes.emplace_back(tuned.contains(size.first) ? tuned.at(size.first) : kUnknownSize);
    return tables_.add_constants(sizes);
  }

  std::string add_branch(const decisions::Branch& branch, const Inquiry& inquiry) {
    std::vector<std::string> candidates;
    std::set<std::string> met;
    branch.ranking([&](const decisions::Candidate& candidate) {
      const Config& config = candidate.answer.config;
      if (!inquiry.why_unfit(config) && met.insert(config_key(config)).second)
        candidates.push_back(add_candidate(candidate));
      return false;
    });
    const int when =
        branch.when ? tables_.add_expression(Expression(*branch.when, Place{"the portfolio's rule"})) : -1;
    return fmt::format("{{{}, {}}}", when, tables_.add_rows("candidates", candidates));
  }

  // Each restriction becomes the condition that lifts it. A candidate that is refused everywhere stays in the
  // table, because a walk that has met a variant does not take it from a later row.
  std::string add_candidate(const decisions::Candidate& candidate) {
    const Expression never(Value(false), Place());
    std::vector<int> conditions;
    conditions.reserve(candidate.restrictions.size());
    for (const decisions::Restriction& restriction : candidate.restrictions)
      conditions.push_back(tables_.add_expression(restriction.unless.value_or(never)));
    const int variant = add_variant(candidate.answer.config);
    const std::string restrictions = tables_.add_indices(conditions);

    conditions.clear();
    for (const Expression& condition : candidate.verified_where)
      conditions.push_back(tables_.add_expression(condition));
    return fmt::format("{{{}, {}, {}, {}}}", variant, restrictions, tables_.add_indices(conditions),
                       c_literal(reference_name(candidate.answer.assurance)));
  }

  // Returns the index of a configuration's variant, which it adds if that is new.
  int add_variant(const Config& config) {
    const std::string key = config_key(config);
    if (const auto known = variant_indices_.find(key); known != variant_indices_.end()) return known->second;
    Value::List& settings = variants_.emplace_back();
    for (const NamedExpression& parameter : catalog_.problem->parameters)
      settings.push_back(std::ranges::find(config, parameter.name, &Config::value_type::first)->second);
    const int first_setting = tables_.add_constants(settings);
    return variant_indices_[key] = tables_.add_row(
               "variants", fmt::format("{{{}, {}}}", c_literal(to_string(config)), first_setting));
  }

  void add_group(const Group& group) {
    const auto name_up_to = [&](Match last, const std::string& name) {
      return group.match <= last ? c_literal(name) : "NULL";
    };
    const Descriptor& devices = group.devices;
    std::vector<std::string> members{
        name_up_to(Match::kVendor, devices.vendor), name_up_to(Match::kType, devices.type),
        name_up_to(Match::kGeneration, devices.generation), name_up_to(Match::kExact, devices.model)};
    for (const NamedLimit& limit : named_limits())
      members.push_back(std::to_string(devices.limits.*limit.member));

    std::vector<int> failed;
    for (const std::string& key : group.failed) {
      if (const auto known = variant_indices_.find(key); known != variant_indices_.end())
        failed.push_back(known->second);
    }
    tables_.add_row(
        "groups", fmt::format("{{\"{}\", {{{}}}, {}, {}}}", to_string(group.match), fmt::join(members, ", "),
                              tables_.add_indices(failed), group.steps));
  }

  const Catalog& catalog_;
  CTables& tables_;
  std::vector<Group> groups_;
  std::vector<Value::List> variants_;
  std::map<std::string, int> variant_indices_;  // by config_key()
};

}  // namespace

CDecisions add_decisions(const Catalog& catalog, CTables& tables) {
  return DecisionWriter(catalog, tables).write();
}

}  // namespace tunefarm

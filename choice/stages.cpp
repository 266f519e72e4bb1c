#include "choice/stages.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "choice/candidates.h"
#include "choice/device_groups.h"
#include "common/names.h"

namespace tunefarm::decisions {
namespace {

Row row_of(const Sizes& tuned, Ranking ranking) {
  Row row{.tuned_sizes = {&tuned}};
  row.branches.push_back({.ranking = std::move(ranking)});
  return row;
}

// Returns a row that is only meant for one size. Its candidates are judged at that size, whatever the
// inquiry's own, so that a table for any size is exact there.
Row row_judged_at(const Sizes& sizes, const Inquiry& inquiry,
                  std::function<bool(const Inquiry&, const Visitor&)> rank) {
  return row_of(sizes, [&sizes, &inquiry, rank = std::move(rank)](const Visitor& visit) {
    return sizes == inquiry.sizes ? rank(inquiry, visit) : rank(inquiry.at(sizes), visit);
  });
}

// Returns the model's pins for one size, and then those for all sizes.
std::vector<Step> pin_steps(const Inquiry& inquiry) {
  Step for_one_size{Selection::kTunedHere};
  Step for_all_sizes{Selection::kAll};
  for (const Pin& pin : inquiry.catalog.pins) {
    if (!inquiry.is_same_model(pin.profile.device)) continue;
    const Sizes& sizes = pin.profile.sizes;
    if (pin.all_sizes) {
      for_all_sizes.rows.push_back(
          row_of(sizes, [&](const Visitor& visit) { return visit_pin(inquiry, pin, visit); }));
    } else if (keys_of(sizes) == keys_of(inquiry.sizes)) {
      for_one_size.rows.push_back(row_judged_at(
          sizes, inquiry,
          [&pin](const Inquiry& there, const Visitor& visit) { return visit_pin(there, pin, visit); }));
    }
  }
  return {std::move(for_one_size), std::move(for_all_sizes)};
}

// A profile or a portfolio of the asking model.
template <class Record>
struct OwnRecord {
  const Record* record;
  std::string device_class;
  bool is_of_other_driver;
};

// Returns the model's records that a stage may use. Those of the same device class and driver come first,
// then measured before imported ones, then the newest.
template <class Record>
std::vector<OwnRecord<Record>> own_records(const std::vector<Record>& records, const Stage& stage,
                                           const Inquiry& inquiry) {
  std::vector<OwnRecord<Record>> own;
  for (const Record& record : records) {
    if (inquiry.can_use(record) && inquiry.is_same_model(record.device) &&
        inquiry.source_changes(record).empty() != stage.is_of_earlier_source) {
      own.push_back({&record, record.device.device_class(), !inquiry.driver_changes(record.device).empty()});
    }
  }
  if (own.size() <= 1) return own;

  const std::string asking_class = inquiry.question.device.device_class();
  std::ranges::stable_sort(own, {}, [&](const OwnRecord<Record>& each) {
    return std::tuple(each.device_class != asking_class, each.is_of_other_driver,
                      each.record->device.backend == kImportBackend, -each.record->finished_at,
                      std::tie(each.device_class));
  });
  return own;
}

// Returns the model's portfolios whose rules can be evaluated, as they name only sizes that the inquiry has.
std::vector<OwnRecord<Portfolio>> own_portfolios(const Stage& stage, const Inquiry& inquiry) {
  std::vector<OwnRecord<Portfolio>> portfolios = own_records(inquiry.catalog.portfolios, stage, inquiry);
  std::erase_if(portfolios, [&](const OwnRecord<Portfolio>& own) {
    const auto name = &Sizes::value_type::first;
    return !std::ranges::includes(inquiry.sizes, own.record->sizes[0].sizes, {}, name, name);
  });
  return portfolios;
}

// Returns the step that tries the nearest portfolio. It has a row for each, with a branch for each of the
// rule's.
Step portfolio_step(const std::vector<OwnRecord<Portfolio>>& portfolios, const Inquiry& inquiry) {
  Step step{Selection::kNearest};
  for (const OwnRecord<Portfolio>& own : portfolios) {
    const Portfolio& portfolio = *own.record;
    Row& row = step.rows.emplace_back(Row{.is_of_other_driver = own.is_of_other_driver});
    for (const Portfolio::TunedSize& tuned : portfolio.sizes) row.tuned_sizes.push_back(&tuned.sizes);
    for (size_t branch = 0; branch < portfolio.rule.size(); ++branch) {
      row.branches.push_back(
          {portfolio.rule[branch].when, [&inquiry, &portfolio, branch](const Visitor& visit) {
             return visit_portfolio(inquiry, portfolio, branch, visit);
           }});
    }
  }
  return step;
}

// Returns the step that tries the model's profiles. Among equally near ones, the finished go first, and the
// others by their best time so far. Answers name `nearest_portfolio`, which may be null.
Step winner_step(const Stage& stage, const Inquiry& inquiry, const Portfolio* nearest_portfolio) {
  std::vector<OwnRecord<Profile>> profiles = own_records(inquiry.catalog.profiles, stage, inquiry);
  std::ranges::stable_sort(profiles, {}, [](const OwnRecord<Profile>& own) {
    const Profile& profile = *own.record;
    return std::tuple(!profile.is_finished, profile.is_finished ? 0 : profile.timing.time_ms,
                      std::tie(profile.sizes));
  });

  Step step{Selection::kNearestFirst};
  step.rows.reserve(profiles.size());
  for (const OwnRecord<Profile>& own : profiles) {
    const Profile& profile = *own.record;
    Row row = row_of(profile.sizes, [&inquiry, &profile, nearest_portfolio](const Visitor& visit) {
      return visit_finalists(inquiry, profile, nearest_portfolio, visit);
    });
    row.is_matching_recording = !profile.source_hash.exists() && inquiry.is_at_size(profile);
    row.is_of_other_driver = own.is_of_other_driver;
    step.rows.push_back(std::move(row));
  }
  return step;
}

// Moves the leading winners that were tuned at the asked sizes, or nearer to them than `distance`, into a
// step of their own.
Step take_nearer_winners(Step& winners, const Sizes& sizes, double distance) {
  Step nearer{Selection::kAll};
  Step farther{Selection::kAll};
  for (const size_t index : winners.select_rows(sizes)) {
    Row& row = winners.rows[index];
    const bool is_nearer =
        farther.rows.empty() && (row.is_tuned_at(sizes) || row.distance_from(sizes) < distance);
    (is_nearer ? nearer : farther).rows.push_back(std::move(row));
  }
  winners = std::move(farther);
  return nearer;
}

// Returns the model's portfolio and winners. The portfolio knows more than a single winner, so it goes first,
// unless the winner was tuned nearer to the asked sizes and the question does not prefer the portfolio.
std::vector<Step> own_result_steps(const Stage& stage, const Inquiry& inquiry) {
  const std::vector<OwnRecord<Portfolio>> own = own_portfolios(stage, inquiry);
  Step portfolios = portfolio_step(own, inquiry);
  const std::vector<size_t> nearest = portfolios.select_rows(inquiry.sizes);
  Step winners = winner_step(stage, inquiry, nearest.empty() ? nullptr : own[nearest[0]].record);

  std::vector<Step> steps;
  if (!nearest.empty() && !inquiry.question.prefers_portfolio) {
    const double distance = portfolios.rows[nearest[0]].distance_from(inquiry.sizes);
    steps.push_back(take_nearer_winners(winners, inquiry.sizes, distance));
  }
  steps.push_back(std::move(portfolios));
  steps.push_back(std::move(winners));
  return steps;
}

// Returns the sizes at which to rank a group's loans: the asked one or, in a table for any size, each that
// the group measured, newest first.
std::vector<const Sizes*> sizes_to_lend_at(std::vector<const Measurements*> group, const Inquiry& inquiry) {
  if (inquiry.coverage == Coverage::kAskedSize) return {&inquiry.sizes};
  std::ranges::stable_sort(group, {}, [](const Measurements* each) {
    return std::tuple(-each->measured_at, each->device.device_class(), std::tie(each->sizes));
  });
  std::set<Sizes> seen;
  std::vector<const Sizes*> sizes;
  for (const Measurements* measured : group) {
    if (seen.insert(measured->sizes).second) sizes.push_back(&measured->sizes);
  }
  return sizes;
}

// Returns the step that borrows from the devices of the same generation, vendor or type. It has no rows if
// none was measured.
Step loan_step(const Stage& stage, const Inquiry& inquiry) {
  std::vector<const Measurements*> group;
  for (const Measurements& measured : inquiry.catalog.measurements) {
    if (inquiry.can_use(measured) && are_in_one_group(measured.device, inquiry.device, stage.match) &&
        inquiry.source_changes(measured).empty() != stage.is_of_earlier_source) {
      group.push_back(&measured);
    }
  }

  Step step{Selection::kNearest};
  if (group.empty()) return step;
  const auto rank = [group, match = stage.match](const Inquiry& there, const Visitor& visit) {
    return visit_loans(there, group, match, visit);
  };
  for (const Sizes* sizes : sizes_to_lend_at(group, inquiry))
    step.rows.push_back(row_judged_at(*sizes, inquiry, rank));
  return step;
}

Step compatibility_step(const Inquiry& inquiry) {
  return {Selection::kAll,
          {row_of(inquiry.sizes, [&](const Visitor& visit) { return visit_compatible(inquiry, visit); })}};
}

}  // namespace

std::vector<Step> steps_of(const Stage& stage, const Inquiry& inquiry) {
  switch (stage.kind) {
    case Stage::Kind::kPins:
      return pin_steps(inquiry);
    case Stage::Kind::kOwnResults:
      return own_result_steps(stage, inquiry);
    case Stage::Kind::kLoans:
      return {loan_step(stage, inquiry)};
    case Stage::Kind::kCompatibility:
      return {compatibility_step(inquiry)};
  }
  throw std::logic_error("a stage of an unknown kind");
}

}  // namespace tunefarm::decisions

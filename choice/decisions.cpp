#include "choice/decisions.h"

#include <algorithm>
#include <set>

#include "choice/inquiry.h"

namespace tunefarm {
namespace {

using DecisionStep = DecisionGroup::Step;

// Returns a copy of the problem that every configuration fits, so that the chain also offers those that fit
// only at other sizes.
std::shared_ptr<const Problem> without_conditions(Problem problem) {
  for (NamedExpression& parameter : problem.parameters) parameter.expression = Expression();
  problem.constraints.clear();
  problem.multiples.clear();
  problem.defines.clear();
  problem.options.clear();
  problem.arguments.clear();
  problem.launches = {Launch()};
  problem.default_config.reset();
  problem.starts.clear();
  return std::make_shared<const Problem>(std::move(problem));
}

// Returns the question that an application on this device would ask.
Question application_on(const Descriptor& device) {
  return {.device = device, .is_described = true, .prefers_portfolio = true, .must_launch = true};
}

// Returns every configuration that the chain offers with this match, best first. It collects them by vetoing
// each answer until the chain reaches a looser match.
std::vector<Config> offers(const Catalog& catalog, const Descriptor& device, const Sizes& sizes,
                           Match match) {
  Question question = application_on(device);
  for (const auto& size : sizes) {
    if (catalog.main_size.contains(size.first)) question.size_changes.insert(size);
  }
  std::vector<Config> configs;
  choose(catalog, question, [&](const Answer& answer) {
    if (answer.match == match) configs.push_back(answer.config);
    return answer.match <= match ? "and after that?" : "";
  });
  return configs;
}

// Builds the decision groups by asking the chain itself, so that a header and choose() agree.
class Decider {
 public:
  explicit Decider(const Catalog& catalog)
      : catalog_(catalog),
        blank_{.name = catalog.name,
               .source_hash = catalog.source_hash,
               .main_size = catalog.main_size,
               .problem = without_conditions(*catalog.problem),
               .data_hashes = catalog.data_hashes} {}

  std::vector<DecisionGroup> run() {
    std::vector<Descriptor> models;
    for (const Profile& profile : catalog_.profiles) models.push_back(profile.device);
    for (const Portfolio& portfolio : catalog_.portfolios) models.push_back(portfolio.device);
    for (const Pin& pin : catalog_.pins) models.push_back(pin.profile.device);
    for (const Measurements& measured : catalog_.measurements) models.push_back(measured.device);
    std::erase_if(models, [](const Descriptor& model) {
      return model.is_replay() || model.is_simulated() || model.model.empty();
    });

    for (const Match match : {Match::kExact, Match::kGeneration, Match::kVendor, Match::kType}) {
      std::set<std::string> seen;
      for (const Descriptor& model : models) {
        const Descriptor device = stand_in(model, match);
        if (seen.insert(device.label()).second) add_group(match, device);
      }
    }
    add_group(Match::kCompatibility, {});
    return std::move(groups_);
  }

 private:
  // Returns a device that has only as much in common with `model` as this match requires.
  static Descriptor stand_in(const Descriptor& model, Match match) {
    return {match <= Match::kVendor ? model.vendor : "(other)", model.type,
            match <= Match::kGeneration ? model.generation : "(other)",
            match == Match::kExact ? model.model : ""};
  }

  // Adds the group for a device. One without steps is left out, unless it is for an exact model.
  void add_group(Match match, const Descriptor& device) {
    const Question question = application_on(device);
    const Inquiry inquiry(catalog_, question);
    DecisionGroup group{match, inquiry.device};
    if (match == Match::kExact) {
      add_own_steps(inquiry, group);
    } else if (match == Match::kCompatibility) {
      group.steps = {{DecisionStep::Use::kNearest, {{catalog_.main_size, {{"", compatible()}}}}}};
    } else {
      group.steps = {loans(inquiry, match)};
    }
    drop_wrong_configs(inquiry, group);
    std::erase_if(group.steps, [](const DecisionStep& step) { return step.places.empty(); });
    if (!group.steps.empty() || match == Match::kExact) groups_.push_back(std::move(group));
  }

  // Removes the configurations that are known to be wrong. The chain was asked with only a part of the
  // catalog, which may lack the results that show this.
  static void drop_wrong_configs(const Inquiry& inquiry, DecisionGroup& group) {
    const auto is_wrong = [&](const Config& config) {
      return !inquiry.why_wrong(config, group.match).empty();
    };
    for (DecisionStep& step : group.steps) {
      for (DecisionGroup::Tuned& place : step.places) {
        for (DecisionGroup::Branch& branch : place.branches) std::erase_if(branch.configs, is_wrong);
      }
    }
  }

  // Returns what the chain offers from one record. It is asked with that record alone, as it would otherwise
  // skip a configuration that another record has offered.
  template <class Record>
  [[nodiscard]] std::vector<Config> offers_of(std::vector<Record> Catalog::*collection, const Record& record,
                                              const Inquiry& inquiry, const Sizes& sizes) const {
    Catalog alone = blank_;
    (alone.*collection).push_back(record);
    if constexpr (std::is_same_v<Record, Pin>) alone.measurements = catalog_.measurements;
    return offers(alone, inquiry.question.device, sizes, Match::kExact);
  }

  // Returns the usable records of the inquiry's model, newest first.
  template <class Record>
  static std::vector<Record> own_newest_first(std::vector<Record> records, const Inquiry& inquiry) {
    std::erase_if(records, [&](const Record& each) {
      return !inquiry.can_use(each) || !inquiry.is_same_model(each.device);
    });
    std::ranges::stable_sort(records, {}, [](const Record& each) {
      return std::pair(-each.finished_at, each.device.device_class());
    });
    return records;
  }

  // Adds the steps for a model's own results, in the chain's order: pins, portfolios, winners. It also lists
  // the configurations that failed on the model.
  void add_own_steps(const Inquiry& inquiry, DecisionGroup& group) const {
    using enum DecisionStep::Use;
    for (const Pin& pin : catalog_.pins) {
      if (!inquiry.is_same_model(pin.profile.device)) continue;
      const Sizes& sizes = pin.profile.sizes;
      group.steps.push_back({pin.all_sizes ? kPinned : kPinnedThere,
                             {{sizes, {{"", offers_of(&Catalog::pins, pin, inquiry, sizes)}}}}});
    }
    std::ranges::stable_sort(group.steps, {}, &DecisionStep::use);

    DecisionStep portfolios{kNearest};
    for (const Portfolio& portfolio : own_newest_first(catalog_.portfolios, inquiry)) {
      std::vector<DecisionGroup::Branch> branches;
      Portfolio one_branch = portfolio;
      for (const auto& [when, ranking] : portfolio.rule) {
        one_branch.rule = {{"", ranking}};
        branches.push_back({when, offers_of(&Catalog::portfolios, one_branch, inquiry, {})});
      }
      if (branches.back().configs.empty()) continue;
      for (const Portfolio::TunedSize& tuned : portfolio.sizes)
        portfolios.places.push_back({tuned.sizes, branches});
    }
    group.steps.push_back(std::move(portfolios));

    DecisionStep winners{kNearestFirst};
    for (const Profile& profile : own_newest_first(catalog_.profiles, inquiry)) {
      std::vector<Config> configs = offers_of(&Catalog::profiles, profile, inquiry, profile.sizes);
      if (!profile.verified)
        std::erase_if(configs, [&](const Config& config) { return !inquiry.failure_here(config).empty(); });
      winners.places.push_back({profile.sizes, {{"", std::move(configs)}}});
    }
    std::ranges::stable_sort(winners.places, {}, &DecisionGroup::Tuned::sizes);
    group.steps.push_back(std::move(winners));

    for (const Measurements& measured : catalog_.measurements) {
      if (!inquiry.is_same_model(measured.device)) continue;
      for (const Measurements::Entry& entry : measured.entries) {
        if (!inquiry.failure_here(entry.config).empty()) group.failed.push_back(entry.config);
      }
    }
  }

  // Returns the step that borrows from similar devices, with a place for each size that they measured.
  [[nodiscard]] DecisionStep loans(const Inquiry& inquiry, Match match) const {
    constexpr size_t kEnoughLoans = 32;
    const Descriptor& device = inquiry.question.device;
    Catalog group = blank_;
    for (const Measurements& measured : catalog_.measurements) {
      if (inquiry.can_use(measured) && stand_in(measured.device, match).label() == device.label())
        group.measurements.push_back(measured);
    }
    std::ranges::stable_sort(group.measurements, {}, [](const Measurements& each) {
      return std::tuple(-each.measured_at, each.device.device_class(), each.sizes);
    });

    DecisionStep step{DecisionStep::Use::kNearest};
    for (const Measurements& anchor : group.measurements) {
      if (std::ranges::count(step.places, anchor.sizes, &DecisionGroup::Tuned::sizes) > 0) continue;
      // The chain lends only a few configurations at a time. To get more, mark those as unchecked and ask
      // again, which excludes them without changing any slowdown.
      Catalog rest = group;
      std::vector<Config> configs;
      std::set<std::string> lent;
      for (size_t before = SIZE_MAX; configs.size() != before && configs.size() < kEnoughLoans;) {
        before = configs.size();
        for (const Config& config : offers(rest, device, anchor.sizes, match))
          lent.insert(config_key(configs.emplace_back(config)));
        for (Measurements& measured : rest.measurements) {
          for (Measurements::Entry& entry : measured.entries)
            entry.is_checked = entry.is_checked && !lent.contains(config_key(entry.config));
        }
      }
      step.places.push_back({anchor.sizes, {{"", std::move(configs)}}});
    }
    return step;
  }

  // Returns the compatibility configurations. Which are valid depends on the size and the device, so the
  // chain is asked about a spread of both: from round sizes, at which most are valid, to odd and tiny ones.
  // The first offer of every probe comes before all later offers.
  [[nodiscard]] std::vector<Config> compatible() const {
    std::vector<std::pair<Descriptor, Sizes>> probes;
    for (int64_t unit = 256; unit >= 1; unit /= 2) {
      Sizes sizes = catalog_.main_size;
      for (auto& size : sizes) size.second = (size.second / unit | 1) * unit;
      probes.emplace_back(Descriptor(), sizes);
    }
    Sizes ones = catalog_.main_size;
    for (auto& size : ones) size.second = 1;
    for (const Sizes& sizes : catalog_.problem->sizes_to_check(catalog_.main_size))
      probes.emplace_back(Descriptor(), sizes);
    probes.emplace_back(Descriptor(), ones);

    for (const char* type : {"gpu", "cpu"}) {
      for (const int64_t items : {1024, 256, 64}) {
        const DeviceLimits limits{items, items, items, items, 64 * items, int64_t{1} << 40, 1, 1, 0, 0};
        probes.emplace_back(Descriptor{.type = type, .limits = limits}, catalog_.main_size);
      }
    }

    std::vector<Config> firsts;
    std::vector<Config> others;
    for (const auto& [device, sizes] : probes) {
      try {
        const std::vector<Config> configs = offers(catalog_, device, sizes, Match::kCompatibility);
        if (!configs.empty()) firsts.push_back(configs[0]);
        others.insert(others.end(), configs.begin(), configs.end());
      } catch (const InputError&) {
        continue;  // the problem's expressions need not hold at a size that nobody asked for
      }
    }
    firsts.insert(firsts.end(), others.begin(), others.end());
    return firsts;
  }

  const Catalog& catalog_;
  const Catalog blank_;  // the catalog without records, and with a problem that everything fits
  std::vector<DecisionGroup> groups_;
};

}  // namespace

std::vector<DecisionGroup> decisions_of(const Catalog& catalog) { return Decider(catalog).run(); }

}  // namespace tunefarm

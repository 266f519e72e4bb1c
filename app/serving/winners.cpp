#include "app/serving/winners.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "choice/chain.h"
#include "common/names.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/run_ids.h"
#include "db/run_report.h"

namespace tunefarm::app {
namespace {

// One model of device, as it was last seen, and the sizes that have a result on it.
struct TunedModel {
  Descriptor device;
  std::set<Sizes> sizes;
};

std::vector<TunedModel> tuned_models(const Catalog& catalog, const WinnerSelection& selection,
                                     const Reporter& reporter) {
  // Profiles come newest first, and so a model gets its latest driver.
  std::vector<Profile> results = catalog.profiles;
  for (const Pin& pin : catalog.pins) {
    if (!pin.all_sizes) results.push_back(pin.profile);
  }

  std::vector<TunedModel> models;
  bool has_passed_over_stand_in = false;
  for (const Profile& result : results) {
    const Descriptor& device = result.device;
    if (!selection.devices.passes(device) || !std::ranges::includes(result.sizes, selection.sizes)) continue;
    if (device.realm() != "real" && !selection.takes_stand_ins) {
      has_passed_over_stand_in = true;
      continue;
    }
    auto model = std::ranges::find_if(models, [&](const TunedModel& known) {
      return known.device.realm() == device.realm() && known.device.model_key() == device.model_key();
    });
    if (model == models.end()) model = models.insert(model, {device});
    model->sizes.insert(result.sizes);
  }
  if (has_passed_over_stand_in) {
    reporter.warn(printable(fmt::format(
        "the simulated and replayed results of '{}' are left out; --backend selects them", catalog.name)));
  }
  return models;
}

// Returns the answer, or nothing if it would only be a guess for this size.
std::optional<Answer> own_answer(const Catalog& catalog, const Descriptor& device, const Sizes& sizes,
                                 const Reporter& reporter) {
  if (keys_of(sizes) != keys_of(catalog.main_size)) return std::nullopt;
  const Choice choice = choose(catalog, {.device = device, .size_changes = sizes});
  if (choice.passes_over_pin) {
    reporter.warn(
        printable(fmt::format("the pin does not hold on {} at {}; `tunefarm best --explain` says why",
                              device.model, to_string(sizes))));
  }
  const std::optional<Answer>& answer = choice.answer;
  if (!answer || answer->is_pinned) return answer;
  const bool is_own = answer->match == Match::kExact && answer->size_was_tuned && answer->stale.empty();
  return is_own ? answer : std::nullopt;
}

std::optional<double> own_time(const Answer& answer, const Descriptor& device) {
  const std::optional<Answer::Time>& time = answer.time;
  const bool is_own = time && time->sizes == answer.sizes && time->device.model_key() == device.model_key();
  return is_own ? std::optional(time->time_ms) : std::nullopt;
}

// Finds the times of a problem's default configuration in the logs of its searches.
class DefaultTimes {
 public:
  DefaultTimes(const Catalog& catalog, StoreReader& store)
      : store_(store), searches_(store.runs_of(catalog.name)) {
    std::erase_if(searches_, [&](const wire::Run& run) {
      const bool is_stale = source_in(run).exists() && source_in(run) != catalog.source_hash;
      return is_stale || run.id() != sibling_id(run, RunKind::kSearch);
    });
  }

  // Prefers the campaign that found the answer, which timed both alike, and then the latest.
  std::optional<double> beside(const Answer& answer, const Descriptor& device) {
    std::vector<wire::Run> runs;
    std::ranges::copy_if(searches_, std::back_inserter(runs), [&](const wire::Run& run) {
      return sizes_from(run.sizes()) == answer.sizes &&
             from_wire(run.device()).device_class() == device.device_class();
    });
    std::ranges::sort(runs, std::greater(), [&](const wire::Run& run) {
      return std::pair(answer.profile != nullptr && run.campaign() == answer.profile->campaign,
                       run.started_us());
    });
    for (const wire::Run& run : runs) {
      if (const auto baseline = read_stored_report(store_, run).baseline) return baseline->timing.time_ms;
    }
    return std::nullopt;
  }

 private:
  StoreReader& store_;
  std::vector<wire::Run> searches_;
};

}  // namespace

std::vector<ServedWinner> served_winners(Catalog catalog, StoreReader& store,
                                         const WinnerSelection& selection, const Reporter& reporter) {
  const std::vector<TunedModel> models = tuned_models(catalog, selection, reporter);
  std::erase_if(catalog.profiles, std::not_fn(&Profile::is_finished));
  DefaultTimes default_times(catalog, store);

  std::vector<ServedWinner> winners;
  for (const auto& [device, all_sizes] : models) {
    std::vector<std::string> left_out;
    for (const Sizes& sizes : all_sizes) {
      if (const std::optional<Answer> answer = own_answer(catalog, device, sizes, reporter)) {
        winners.push_back({device, sizes, answer->config, answer->is_pinned, answer->verified,
                           own_time(*answer, device), default_times.beside(*answer, device)});
      } else {
        left_out.push_back(to_string(sizes));
      }
    }
    if (left_out.empty()) continue;
    reporter.warn(
        printable(fmt::format("'{}' has no finished, fresh and right winner on {} at {}; tune it again",
                              catalog.name, device.model, fmt::join(left_out, "; "))));
  }
  return winners;
}

}  // namespace tunefarm::app

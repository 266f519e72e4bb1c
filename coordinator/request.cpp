#include "coordinator/request.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/backend_traits.h"
#include "common/hash.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "problem/calls.h"
#include "problem/recording/recording_set.h"
#include "search/dispatch/portfolio.h"
#include "search/search.h"

namespace tunefarm {
namespace {

constexpr size_t kCampaignIdDigits = 16;

void check_limits(const wire::ToCoordinator::Submit& submit) {
  constexpr size_t kMaxSettingsBytes = 1 << 20;
  constexpr size_t kMaxTokenBytes = 64;
  const wire::SearchSpec& search = submit.search();
  const wire::Budget& budget = submit.budget();
  if (!(budget.compile_limit_s() > 0 && budget.launch_limit_s() > 0) || search.window() > kMaxWindow ||
      (search.devices().empty() && !submit.order().has_selection())) {
    throw InputError("a submission needs time limits, a device, and a window within the limit");
  }
  size_t file_bytes = 0;
  for (const wire::Problem::File& file : submit.problem().files()) file_bytes += file.contents().size();
  const int priority = submit.order().priority();
  if (priority < -kMaxPriority || priority > kMaxPriority || file_bytes > kMaxProblemBytes ||
      static_cast<size_t>(submit.problem().sizes_size()) > kMaxSizes ||
      submit.ByteSizeLong() - submit.problem().ByteSizeLong() > kMaxSettingsBytes ||
      std::max({submit.fresh_token().size(), submit.team().size(), budget.submission().size()}) >
          kMaxTokenBytes) {
    throw InputError("the submission passes a limit of its priority, files, sizes or settings");
  }
}

void check_dispatch(const wire::Dispatch& dispatch, const Problem& problem) {
  const auto is_count = [](double calls) { return calls >= 0 && calls <= kMaxCalls; };
  const bool has_counts = static_cast<size_t>(dispatch.calls_size()) == problem.sizes.size() &&
                          std::ranges::all_of(dispatch.calls(), is_count);
  if (dispatch.max_variants() > kMaxVariants || !(dispatch.calls().empty() || has_counts))
    throw InputError("the submission's portfolio has too many variants, or its calls do not fit its sizes");
}

// Hashes a selection so that the order, case and repetition of its words do not matter.
void add_selection(Hasher& hasher, const wire::Selection& selection) {
  for (const auto* list : {&selection.vendors(), &selection.types(), &selection.generations(),
                           &selection.models(), &selection.backends()}) {
    std::set<std::string> words;
    for (const std::string& word : *list) words.insert(lower_case(word));
    hasher.add_integer(std::ssize(words));
    for (const std::string& word : words) hasher.add(word);
  }
}

// Throws InputError if the store has a problem of this name for another back end. A name has one current
// source, so a port under the same name would make all earlier results stale.
void check_name_keeps_its_backend(const Problem& problem, StoreReader& store) {
  const std::optional<wire::CurrentSource> current = store.current_source(problem.name);
  if (problem.space_only() || !current || source_in(*current) == problem.source_hash) return;
  std::optional<wire::Problem> record;
  try {
    record = store.find_problem(current->problem_hash(), /*with_data=*/false);
  } catch (const MalformedRecord&) {
    // A damaged source must not keep a sound one from taking its place.
  }
  if (!record) return;
  const Problem earlier = from_wire(*record, /*reads_data=*/false);
  if (earlier.space_only() || earlier.backend() == problem.backend()) return;
  throw InputError(Place{problem.files.shown(problem.files.main())},
                   fmt::format("the store's '{}' is for {}; give this one another {}, such as \"{}-{}\"",
                               problem.name, earlier.backend(), problem.module() ? "file name" : "`name`",
                               problem.name, problem.backend()));
}

// Whether the problem has every parameter that the recordings vary, and one recording answers for each of its
// sizes.
bool is_replayable(const Problem& problem, const wire::Replayable& recording) {
  const auto is_parameter = [&](const std::string& name) {
    return std::ranges::count(problem.parameters, name, &NamedExpression::name) > 0;
  };
  std::vector<Sizes> recorded{sizes_from(recording.sizes())};
  for (const wire::Settings& sizes : recording.other_sizes()) recorded.push_back(sizes_from(sizes));
  const auto is_as_recorded = [&](const Sizes& sizes) { return matching_sizes(recorded, sizes).size() == 1; };
  return std::ranges::all_of(recording.parameters(), is_parameter) &&
         std::ranges::all_of(problem.sizes, is_as_recorded);
}

}  // namespace

void require_tunable_on(const Problem& problem, const Descriptor& device) {
  const Place place{problem.files.shown(problem.files.main())};
  if (const std::optional<std::string> reason = problem.why_not_on(device)) throw InputError(place, *reason);
  if (!device.is_replay() && !problem.verified && problem.overrides.verify) {
    throw InputError(
        place,
        "nothing says what is right: add [verify.reference] or [verify.expected], or give --no-verify");
  }
}

bool is_selected(const wire::Selection& selection, const Problem& problem, const Descriptor& device,
                 const wire::Replayable& replayable) {
  const auto allows = [](const auto& list, const std::string& text, bool in_part = false) {
    return list.empty() || std::ranges::any_of(list, [&](const std::string& wanted) {
             return in_part ? has_words(text, wanted) : lower_case(text) == lower_case(wanted);
           });
  };
  const bool can_run =
      !problem.why_not_on(device) && (!device.is_replay() || is_replayable(problem, replayable));

  // A device that runs commands also matches the back ends that may drive the hardware that it stands for.
  const bool is_stood_for = device.backend == kCommandBackend &&
                            std::ranges::any_of(backend_traits(), [&](const BackendTraits& traits) {
                              return traits.may_drive(device) && allows(selection.backends(), traits.name);
                            });
  return can_run && allows(selection.vendors(), device.vendor) && allows(selection.types(), device.type) &&
         allows(selection.generations(), device.generation) &&
         allows(selection.models(), device.model, true) &&
         (is_stood_for || allows(selection.backends(), device.backend));
}

Request::Request(const wire::ToCoordinator::Submit& submit, StoreReader& store) {
  check_limits(submit);
  problem = std::make_shared<const Problem>(from_wire(submit.problem()));
  check_dispatch(submit.dispatch(), *problem);
  check_name_keeps_its_backend(*problem, store);
  wire::SearchSpec& search = *record.mutable_search() = submit.search();
  std::set<std::string> classes;
  for (const wire::Device& device : search.devices()) {
    require_tunable_on(*problem, from_wire(device));
    classes.insert(from_wire(device).device_class());
  }
  if (classes.size() * problem->sizes.size() > kMaxRuns) {
    throw InputError(fmt::format("its devices times its sizes pass the limit of {}", kMaxRuns));
  }

  // Derive the campaign's id. Settings that the strategy ignores do not enter it.
  const StrategyKind& strategy = find_strategy(search.strategy());
  search.set_warm_start(search.warm_start() && strategy.adaptive);
  Hasher hasher;
  hasher.add_integer(search.warm_start() ? 1 : 0)
      .add(problem->hash)
      .add(strategy.name)
      .add_integer(strategy.version);
  hasher.add(std::to_string(search.seed())).add_integer(strategy.adaptive ? search.window() : 0);
  for (const std::string& device_class : classes) hasher.add(device_class);
  if (submit.has_order()) {
    // Hash the selection, not the connected devices, so that the same command resumes with another fleet.
    add_selection(hasher.add(submit.order().has_selection() ? "selected" : "named"),
                  submit.order().selection());
    *record.mutable_order() = submit.order();
  }
  if (search.recheck()) hasher.add("recheck");
  identity = hasher.hex();

  // A submission without a token of its own continues the latest campaign that --fresh began.
  fresh_token = submit.fresh_token().empty() ? store.fresh_token(identity) : submit.fresh_token();
  campaign = hasher.add(fresh_token.value_or("")).hex().substr(0, kCampaignIdDigits);
  record.set_name(problem->name);
  record.set_problem_hash(problem->hash);
  record.set_fresh(fresh_token.has_value());
}

}  // namespace tunefarm

#include "dashboard/api.h"

#include <fmt/format.h>

#include <numeric>

#include "choice/wrong_results.h"
#include "common/system.h"
#include "common/text.h"
#include "dashboard/portability.h"
#include "dashboard/summary.h"
#include "db/catalogs.h"
#include "views/answer.h"
#include "views/lab_view.h"
#include "views/listing.h"

namespace tunefarm::dashboard {
namespace {

using Query = Api::Query;

// Throws InputError if the query has a parameter that is not in `keys`.
void allow_only(const Query& query, const std::vector<std::string>& keys) {
  for (const auto& entry : query) {
    if (std::ranges::count(keys, entry.first) == 0)
      throw InputError(unknown_name("query parameter", entry.first, keys));
  }
}

std::string text_in(const Query& query, const std::string& key) {
  const auto found = query.find(key);
  return found != query.end() ? found->second : "";
}

std::optional<size_t> number_in(const Query& query, const std::string& key, size_t maximum = SIZE_MAX) {
  if (!query.contains(key)) return std::nullopt;
  const std::optional<size_t> number = parse_number<size_t>(text_in(query, key));
  if (!number || *number > maximum)
    throw InputError(Place{key}, "expected a whole number" +
                                     (maximum < SIZE_MAX ? fmt::format(" up to {}", maximum) : ""));
  return number;
}

// Returns the page of a list that the query's `offset` and `limit` select.
Json page_of(size_t total, const Query& query, const std::function<Json(size_t)>& item_at) {
  constexpr size_t kUsualItems = 100;
  constexpr size_t kMaxItems = 1000;
  const size_t offset = number_in(query, "offset").value_or(0);
  const size_t limit = number_in(query, "limit", kMaxItems).value_or(kUsualItems);
  Json items = Json::array();
  for (size_t at = offset; at < total && items.size() < limit; ++at) items.push_back(item_at(at));
  return {{"total", total}, {"offset", offset}, {"limit", limit}, {"items", std::move(items)}};
}

const Digest::Parameter& parameter_called(const Digest& digest, const std::string& name) {
  const auto found = std::ranges::find(digest.parameters(), name, &Digest::Parameter::name);
  if (found != digest.parameters().end()) return *found;
  std::vector<std::string> names;
  for (const Digest::Parameter& parameter : digest.parameters()) names.push_back(parameter.name);
  throw InputError(unknown_name("parameter", name, names));
}

HeatAxis axis_in(const Digest& digest, const Query& query, const std::string& side) {
  const size_t group = number_in(query, side + "_group").value_or(1);
  if (group == 0) throw InputError(Place{side + "_group"}, "expected 1 or more");
  return {parameter_called(digest, text_in(query, side)), group};
}

// Sorts trials, given in order of their numbers, by `key`. When sorting by score, failures come last in
// either direction. Throws InputError for an unknown key.
void sort_trials(const Digest& digest, const std::string& key, bool descends, std::vector<uint32_t>& trials) {
  constexpr std::string_view kOfParameter = "config.";
  const auto sort_by = [&](const auto& rank_of) {
    std::ranges::stable_sort(trials, [&](uint32_t a, uint32_t b) {
      return descends ? rank_of(b) < rank_of(a) : rank_of(a) < rank_of(b);
    });
  };
  if (key.empty() || key == "number") {
    if (descends) std::ranges::reverse(trials);
  } else if (key == "score") {
    sort_by([&](uint32_t trial) { return digest.run_log().score(trial); });
    std::stable_partition(trials.begin(), trials.end(),
                          [&](uint32_t trial) { return digest.run_log().passed(trial); });
  } else if (key == "status") {
    sort_by([&](uint32_t trial) { return std::string_view(to_string(digest.run_log().status(trial))); });
  } else if (key.starts_with(kOfParameter)) {
    const Digest::Parameter& parameter = parameter_called(digest, key.substr(kOfParameter.size()));
    sort_by([&](uint32_t trial) {
      const Value& value = parameter.values[parameter.of_trial[trial]];
      return value.is_text() ? std::pair<double, std::string_view>(0, value.text())
                             : std::pair<double, std::string_view>(value.number(), "");
    });
  } else {
    throw InputError(Place{"sort"},
                     "expected number, score, status or config.NAME, after a - for descending order");
  }
}

Json trials_page(const Digest& digest, const Query& query) {
  allow_only(query, {"offset", "limit", "sort", "cause"});
  const std::optional<size_t> cause = number_in(query, "cause");
  const std::string sort = text_in(query, "sort");
  std::vector<uint32_t> trials;
  for (uint32_t trial = 0; trial < digest.trials().size(); ++trial) {
    if (digest.run_log().stands(trial) &&
        (!cause || (!digest.run_log().passed(trial) && digest.trials()[trial].cause == cause)))
      trials.push_back(trial);
  }
  sort_trials(digest, sort.substr(sort.starts_with('-') ? 1 : 0), sort.starts_with('-'), trials);
  return page_of(trials.size(), query, [&](size_t at) { return digest.brief_of(trials[at]); });
}

Catalog catalog_asked_for(StoreReader& store, const Query& query) {
  const std::string name = text_in(query, "problem");
  if (!query.contains("problem")) throw InputError("the query needs a 'problem'");
  if (!has_results(store, name)) throw NotFound(unknown_name("problem", name, store.problem_names()));
  return read_catalog(store, name);
}

Json profiles_page(StoreReader& store, const Query& query) {
  allow_only(query, {"offset", "limit", "problem"});
  std::vector<Listed> listed;
  const auto add = [&](Catalog catalog) {
    prepare_listing(catalog, store);
    std::ranges::move(list_profiles(catalog, std::nullopt), std::back_inserter(listed));
  };
  if (query.contains("problem")) {
    add(catalog_asked_for(store, query));
  } else {
    for (const std::string& name : store.problem_names()) add(read_catalog(store, name));
  }
  return page_of(listed.size(), query, [&](size_t at) { return json_of(listed[at]); });
}

// Answers as `tunefarm best` does, for the device and size that the query describes.
Json best_answer(StoreReader& store, const Query& query) {
  allow_only(query, {"problem", "model", "vendor", "type", "generation", "size"});
  Question question{.is_described = true};
  if (query.contains("vendor") && query.contains("type") && query.contains("generation")) {
    question.device = {lower_case(text_in(query, "vendor")), lower_case(text_in(query, "type")),
                       lower_case(text_in(query, "generation")), text_in(query, "model")};
  } else if (query.contains("model") &&
             query.count("vendor") + query.count("type") + query.count("generation") == 0) {
    question.device = identify_by_name(text_in(query, "model"));
  } else {
    throw InputError("the query needs a 'model', or all of 'vendor', 'type' and 'generation'");
  }

  for (auto [given, end] = query.equal_range("size"); given != end; ++given) {
    for (const std::string_view setting : split(given->second, ',')) {
      const std::vector<std::string_view> sides = split(setting, '=');
      const std::optional<int64_t> size = sides.size() == 2 ? parse_number<int64_t>(sides[1]) : std::nullopt;
      if (!size || *size < 0) throw InputError(Place{"size"}, "expected NAME=NUMBER, or several with commas");
      question.size_changes[std::string(sides[0])] = *size;
    }
  }
  Catalog catalog = catalog_asked_for(store, query);
  if (const std::optional<std::string> misfit = why_never_on(catalog, question.device))
    throw NotFound(*misfit);
  const Choice choice = choose_from_store(catalog, store, question);
  if (!choice.answer) throw NotFound("no profile can answer:\n" + steps_table(choice));
  return answer_json(catalog, choice, /*explains=*/true);
}

}  // namespace

std::shared_ptr<const wire::FromCoordinator::Status> Api::status() {
  constexpr double kFreshSeconds = 1;
  constexpr double kPatienceSeconds = 5;
  const std::scoped_lock lock(status_mutex_);
  if (steady_seconds() - status_at_ > kFreshSeconds) {
    wire::ToCoordinator request;
    request.mutable_status();
    try {
      status_ =
          std::make_shared<wire::FromCoordinator::Status>(client_.ask(request, kPatienceSeconds).status());
    } catch (const std::runtime_error&) {
      status_.reset();  // the failure is cached too, so waiting threads do not each ask again
    }
    status_at_ = steady_seconds();
  }
  if (!status_) throw StoreError("no coordinator is active, or its store is out of reach");
  return status_;
}

Json Api::workers(const Query& query) {
  allow_only(query, {"offset", "limit"});
  const auto now = status();
  std::vector<const wire::WorkerStatus*> all;
  std::map<std::string, size_t> states;
  for (const wire::WorkerStatus& worker : now->workers()) {
    all.push_back(&worker);
    ++states[state_name(worker)];
  }
  std::ranges::sort(all, {}, [](const wire::WorkerStatus* worker) {
    return std::pair<bool, std::string_view>(worker->reason().empty(), worker->name());
  });
  Json page = page_of(all.size(), query, [&](size_t at) { return json_of(*all[at]); });
  page["states"] = states;
  return page;
}

Json Api::live_state_of(const std::string& campaign) {
  const auto now = status();
  const auto found = std::ranges::find(now->campaigns(), campaign, &wire::Progress::campaign);
  return found != now->campaigns().end() ? campaign_json(*found) : Json();
}

Json Api::campaigns(const Query& query) {
  allow_only(query, {"offset", "limit"});
  RedisStore store(address_);
  std::vector<StoredCampaign> all = stored_campaigns(store);
  std::set<std::string> open;
  const auto now = status();
  for (const wire::Progress& live : now->campaigns()) {
    if (!has_ended(live)) open.insert(live.campaign());
  }
  std::stable_partition(all.begin(), all.end(),
                        [&](const StoredCampaign& each) { return open.contains(each.id); });
  return page_of(all.size(), query, [&](size_t at) {
    Json heading = heading_of(all[at]);
    heading["status"] = live_state_of(all[at].id);
    return heading;
  });
}

Json Api::campaign(const std::string& id) {
  RedisStore store(address_);
  const std::optional<StoredCampaign> stored = stored_campaign(store, id);
  if (!stored) throw NotFound(fmt::format("there is no campaign '{}'", id));
  Json heading = heading_of(*stored);
  heading["status"] = live_state_of(id);
  return heading;
}

// Returns the up-to-date digest of a run from an LRU cache, which is bounded in runs and in trials. The
// caller must hold `digests_mutex_`.
const Digest& Api::digest_of(StoreReader& store, const std::string& campaign, const std::string& run) {
  constexpr size_t kMaxDigests = 64;
  constexpr size_t kMaxTrials = 2'000'000;
  const std::string id = campaign + ":" + run;
  const std::optional<wire::Campaign> record = store.find_campaign(campaign);
  const std::optional<wire::Run> stored = record ? store.find_run(record->name(), id) : std::nullopt;
  if (!stored) throw NotFound(fmt::format("campaign '{}' has no run '{}'", campaign, run));

  // The start is compared too, because a run that was pruned and begun again has the same id.
  const auto known = std::ranges::find_if(digests_, [&](const Digest& each) {
    return each.run().id() == id && each.run().started_us() == stored->started_us();
  });
  if (known == digests_.end()) {
    digests_.emplace_front(*stored);
  } else {
    digests_.splice(digests_.begin(), digests_, known);
  }
  digests_.front().catch_up(store);

  const auto trials = [&] {
    return std::transform_reduce(digests_.begin(), digests_.end(), size_t{0}, std::plus(),
                                 [](const Digest& each) { return each.trials().size(); });
  };
  while (digests_.size() > kMaxDigests || (digests_.size() > 1 && trials() > kMaxTrials)) digests_.pop_back();
  return digests_.front();
}

// Returns the catalog that says which of the run's finalists have proved wrong, or an empty one if none can
// have. A search in progress has no finalists, so no logs are read for it. The caller must hold
// `digests_mutex_`.
const Catalog& Api::wrong_results_for(StoreReader& store, const Digest& digest) {
  static const Catalog none;
  const std::optional<StoredCampaign> campaign =
      digest.result().finalists.empty() ? std::nullopt : stored_campaign(store, digest.run().campaign());
  if (!campaign || campaign->runs.empty()) return none;
  const std::optional<uint64_t> number = wrong_results_version(store, *campaign);
  if (!number) return none;
  const std::pair version(campaign->id, *number);
  if (version != catalog_version_) catalog_ = catalog_of(store, *campaign);
  catalog_version_ = version;
  return catalog_;
}

// Answers campaigns/ID/runs/RUN and the routes below it.
Json Api::of_run(const std::vector<std::string_view>& path, const Query& query) {
  RedisStore store(address_);
  const std::scoped_lock lock(digests_mutex_);
  const Digest& digest = digest_of(store, std::string(path[1]), std::string(path[3]));
  if (path.size() == 5 && path[4] == "trials") return trials_page(digest, query);
  if (path.size() == 5 && path[4] == "heat-map") {
    allow_only(query, {"x", "y", "x_group", "y_group"});
    return heat_map_of(digest, axis_in(digest, query, "x"), axis_in(digest, query, "y"));
  }
  allow_only(query, {});
  if (path.size() == 4) return checked_summary_of(digest, wrong_results_for(store, digest), store);
  const std::optional<size_t> trial =
      path.size() == 6 && path[4] == "trials" ? parse_number<size_t>(path[5]) : std::nullopt;
  if (!trial || !digest.run_log().stands(*trial)) throw NotFound("that run has no such trial or part");
  return digest.whole_of(store, *trial);
}

Json Api::get(const std::string& path, const Query& query) {
  const std::vector<std::string_view> parts = split(path, '/');
  if (path == "workers") return workers(query);
  if (path == "campaigns") return campaigns(query);
  if (parts[0] == "campaigns" && parts.size() == 2) return campaign(std::string(parts[1]));
  if (parts[0] == "campaigns" && parts.size() >= 4 && parts[2] == "runs") return of_run(parts, query);
  RedisStore store(address_);
  if (path == "profiles") return profiles_page(store, query);
  if (path == "best") return best_answer(store, query);
  if (path != "portability")
    throw NotFound(unknown_name("route", path, {"workers", "campaigns", "profiles", "portability", "best"}));
  allow_only(query, {"problem"});
  Catalog catalog = catalog_asked_for(store, query);
  add_measurements_to(catalog, store);
  replace_wrong_winners(catalog);
  return portability_of(catalog);
}

}  // namespace tunefarm::dashboard

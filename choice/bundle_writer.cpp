#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "choice/assurance_format.h"
#include "choice/bundle.h"
#include "common/backend_traits.h"
#include "common/json_value.h"
#include "problem/plan.h"
#include "search/problem_space.h"

namespace tunefarm {
namespace {

// Returns the problem's files, without data files, and its overrides. A file that is not valid UTF-8 is
// written as an array of bytes.
Json files_json(const Problem& problem) {
  Json files = Json::array();
  for (const auto& [path, entry] : problem.files.entries()) {
    if (is_data_file(path)) continue;
    const std::string& text = *entry.contents;
    const bool survives_json = Json::parse(dump(text)) == text;
    files.push_back(
        {{"path", path},
         {"contents", survives_json ? Json(text) : Json(std::vector<uint8_t>(text.begin(), text.end()))}});
  }
  Json object{{"main", problem.files.main()}, {"verify", problem.overrides.verify}, {"files", files}};
  const Method& method = problem.overrides.method;
  if (!method.is_by_time()) object["objective"] = method.objective;
  if (method.cold_cache) object["cold_cache"] = true;
  return object;
}

// Returns how to build and launch a profile's variant, for readers that do not evaluate the problem file.
// Returns null if the profile is of another source, or does not fit the problem.
Json build_json(const Catalog& catalog, const Profile& profile) {
  if (!catalog.problem || catalog.problem->tensors() || profile.source_hash != catalog.source_hash ||
      !Fit(*catalog.problem, profile.sizes, profile.device).allows(profile.config)) {
    return {};
  }
  const Plan plan = plan_variant(*catalog.problem, profile.sizes, profile.config, profile.device);
  if (catalog.problem->commands()) return {{"build", plan.build}, {"run", plan.run}};

  Json launches = Json::array();
  for (const BoundLaunch& launch : plan.launches) {
    Json arguments = Json::array();
    size_t shared_bytes = 0;
    for (const size_t index : launch.spec->arguments) {
      const BoundArgument& argument = plan.arguments[index];
      if (backend_has(catalog.problem->backend(), Capability::kSharedMemoryAtLaunch) &&
          argument.spec->access == Access::kLocal) {
        shared_bytes += argument.bytes();
      } else {
        arguments.push_back(argument.spec->name);
      }
    }
    launches.push_back({{"kernel", launch.spec->kernel},
                        {"arguments", arguments},
                        {"global", launch.global},
                        {"local", launch.local}});
    if (!launch.cluster.empty()) launches.back()["cluster"] = launch.cluster;
    if (shared_bytes > 0) launches.back()["shared_memory"] = shared_bytes;
  }
  return {{"macros", plan.macros}, {"options", plan.options}, {"launches", launches}};
}

template <class Record>
Json origin_json(const Record& record) {
  return {{"source_hash", record.source_hash.stored()},
          {"recipe_hash", record.recipe_hash.value_or("")},
          {"verification",
           {{"rules_hash", record.verification.rules_hash.value_or("")},
            {"data_hash", record.verification.data_hash.value_or("")}}},
          {"verified", record.verified}};
}

Json profile_json(const Catalog& catalog, const Profile& profile) {
  Json runners_up = Json::array();
  for (const auto& [config, time_ms] : profile.runners_up)
    runners_up.push_back({{"config", json_of(config)}, {"time_ms", time_ms}});
  Json object{{"size", json_of(profile.sizes)},
              {"config", json_of(profile.config)},
              {"time_ms", profile.timing.time_ms},
              {"interval_ms", {profile.timing.low_ms, profile.timing.high_ms}},
              {"samples_ms", profile.timing.samples_ms},
              {"flops", or_null(profile.flops)},
              {"bytes", or_null(profile.bytes)},
              {"checked_sizes", json_of(profile.checked_sizes)},
              {"rivals", runners_up},
              {"build", build_json(catalog, profile)},
              {"campaign", profile.campaign},
              {"problem_hash", profile.problem_hash},
              {"check_key", profile.check_key},
              {"finished_at", profile.finished_at}};
  if (profile.timing.cost)
    object.update({{"energy_mj", profile.timing.energy_mj.value_or(0)}, {"cost", *profile.timing.cost}});
  if (profile.timing.clock_mhz) object["clock_mhz"] = *profile.timing.clock_mhz;
  if (!profile.timing.metrics.empty()) object["metrics"] = profile.timing.metrics;
  if (profile.assurance) object["checked"] = json_of(*profile.assurance);
  if (profile.cut_short_after) object["cut_short_after"] = *profile.cut_short_after;
  object.update(origin_json(profile));
  return object;
}

Json measurements_json(const Measurements& measured) {
  // Parameter names are written once for each distinct set, which keeps a recording's thousands of rows
  // short.
  std::vector<std::vector<std::string>> layouts;
  Json rows = Json::array();
  std::vector<double> costs;
  Json checks = Json::array();
  Json hazards = Json::array();
  for (const Measurements::Entry& entry : measured.entries) {
    std::vector<std::string> names;
    Json values = Json::array();
    for (const auto& [name, value] : entry.config) {
      names.push_back(name);
      values.push_back(json_of(value));
    }
    const auto layout = std::ranges::find(layouts, names) - layouts.begin();
    if (layout == std::ssize(layouts)) layouts.push_back(std::move(names));
    if (entry.check) checks.emplace_back(Json{{"row", rows.size()}}).update(json_of(*entry.check));
    if (entry.hazard)
      hazards.push_back(
          {{"row", rows.size()}, {"hazard", hazard_names().at(static_cast<size_t>(*entry.hazard))}});
    rows.push_back({layout, std::move(values), to_string(entry.status), entry.time_ms, entry.is_checked});
    costs.push_back(entry.cost.value_or(0));
  }

  Json object{{"size", json_of(measured.sizes)}, {"measured_at", measured.measured_at}};
  object.update(origin_json(measured));
  object["parameters"] = layouts;
  object["rows"] = std::move(rows);
  if (std::ranges::count(costs, 0) < std::ssize(costs)) object["costs"] = costs;
  if (!checks.empty()) object["checks"] = std::move(checks);
  if (!hazards.empty()) object["hazards"] = std::move(hazards);
  return object;
}

// Groups the catalog's records by device. Unfinished profiles are left out.
Json devices_json(const Catalog& catalog) {
  std::map<std::string, Json> devices;
  const auto of = [&](const Descriptor& device) -> Json& {
    Json described = json_of(device);
    const auto [entry, is_new] = devices.try_emplace(dump(described), described);
    for (const char* list : {"profiles", "portfolios", "pins", "measurements"}) {
      if (is_new) entry->second[list] = Json::array();
    }
    return entry->second;
  };

  for (const Profile& profile : catalog.profiles) {
    if (profile.is_finished) of(profile.device)["profiles"].push_back(profile_json(catalog, profile));
  }
  for (const Portfolio& portfolio : catalog.portfolios)
    of(portfolio.device)["portfolios"].push_back(json_of(portfolio));
  for (const Pin& pin : catalog.pins) {
    of(pin.profile.device)["pins"].emplace_back(profile_json(catalog, pin.profile))["all_sizes"] =
        pin.all_sizes;
  }
  for (const Measurements& measured : catalog.measurements)
    of(measured.device)["measurements"].push_back(measurements_json(measured));

  Json all = Json::array();
  for (auto& entry : devices) all.push_back(std::move(entry.second));
  return all;
}

Json data_hashes_json(const Catalog& catalog) {
  Json all = Json::array();
  for (const auto& [sizes, hash] : catalog.data_hashes)
    all.push_back({{"size", json_of(sizes)}, {"hash", hash.value_or("")}});
  return all;
}

Json programs_json(const Catalog& catalog) {
  Json all = Json::array();
  for (const CompiledProgram& program : catalog.programs) {
    all.push_back({{"architecture", program.architecture},
                   {"compiler", program.compiler},
                   {"macros", program.macros},
                   {"options", program.options},
                   {"names", program.names},
                   {"symbols", program.symbols},
                   {"report", program.report},
                   {"image", program.image},
                   {"assembly", program.assembly},
                   {"hash", program.hash}});
  }
  return all;
}

// Appends JSON that is indented down to the records. Each record takes one line, so that two bundles can be
// compared by eye.
void write_lines(const Json& json, size_t depth, std::string& text) {
  constexpr size_t kRecordDepth = 6;
  if (!json.is_structured() || json.empty() || depth == kRecordDepth) {
    text += dump(json);
    return;
  }
  char separator = json.is_object() ? '{' : '[';
  for (auto item = json.begin(); item != json.end(); ++item, separator = ',') {
    text.append({separator, '\n'}).append(depth + 1, ' ');
    if (json.is_object()) text.append(dump(item.key())).append(": ");
    write_lines(item.value(), depth + 1, text);
  }
  text.append("\n").append(depth, ' ').append(json.is_object() ? "}" : "]");
}

}  // namespace

Json json_of(const Portfolio& portfolio) {
  Json variants = Json::array();
  for (const Config& variant : portfolio.variants) variants.push_back(json_of(variant));
  Json rule = Json::array();
  for (const auto& [when, ranking] : portfolio.rule)
    rule.push_back({{"when", when.value_or("")}, {"ranking", ranking}});
  Json sizes = Json::array();
  for (const Portfolio::TunedSize& tuned : portfolio.sizes) {
    sizes.push_back({{"size", json_of(tuned.sizes)},
                     {"calls", or_null(tuned.calls)},
                     {"best_ms", tuned.best_ms},
                     {"times_ms", tuned.stored_times()}});
  }
  Json object{{"variants", variants},
              {"rule", rule},
              {"loss", portfolio.loss},
              {"expected_loss", or_null(portfolio.expected_loss)},
              {"sizes", sizes},
              {"campaign", portfolio.campaign},
              {"finished_at", portfolio.finished_at}};
  object.update(origin_json(portfolio));
  return object;
}

BundleWriter::BundleWriter(Sink sink) : sink_(std::move(sink)) {
  sink_(fmt::format("{{\n \"format\": \"{}\",\n \"version\": {},\n \"problems\": [", kBundleFormat,
                    kBundleVersion));
}

void BundleWriter::add(const Catalog& catalog) {
  constexpr size_t kProblemDepth = 2;
  std::string text = std::exchange(is_empty_, false) ? "\n  " : ",\n  ";
  Json entry{{"name", catalog.name},
             {"source_hash", catalog.source_hash.stored()},
             {"main_size", json_of(catalog.main_size)},
             {"problem", catalog.problem ? files_json(*catalog.problem) : Json()},
             {"data_hashes", data_hashes_json(catalog)},
             {"devices", devices_json(catalog)}};
  if (!catalog.programs.empty()) entry["programs"] = programs_json(catalog);
  write_lines(entry, kProblemDepth, text);
  sink_(text);
}

void BundleWriter::finish() { sink_(is_empty_ ? "]\n}\n" : "\n ]\n}\n"); }

std::string write_bundle(const std::vector<Catalog>& catalogs) {
  std::string text;
  BundleWriter writer([&](std::string_view part) { text.append(part); });
  for (const Catalog& catalog : catalogs) writer.add(catalog);
  writer.finish();
  return text;
}

}  // namespace tunefarm

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "choice/assurance_format.h"
#include "choice/bundle.h"
#include "common/gzip.h"
#include "common/names.h"
#include "common/text.h"

namespace tunefarm {
namespace {

// A JSON value in a bundle, with its path for error messages. Each accessor checks the value's type and
// range, and throws InputError. A missing member is null.
class Part {
 public:
  Part(const Json& json, const std::string& file, std::string path)
      : json_(json), file_(file), path_(std::move(path)) {}

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(Place{file_}, fmt::format("{}: {}", path_.empty() ? "the bundle" : path_, cause));
  }
  [[nodiscard]] Place place() const { return {file_ + ": " + path_}; }
  [[nodiscard]] bool is_null() const { return json_.is_null(); }

  Part operator[](const std::string& key) const {
    expect(json_.is_object(), "an object");
    return {member(json_, key), file_, path_.empty() ? key : path_ + "." + key};
  }
  // Returns the items of a list, which must have `count` of them if that is given.
  [[nodiscard]] std::vector<Part> items(std::optional<size_t> count = {}) const {
    expect(json_.is_array() && json_.size() == count.value_or(json_.size()),
           count ? fmt::format("a list of {}", *count) : "a list");
    std::vector<Part> parts;
    for (const Json& item : json_)
      parts.emplace_back(item, file_, fmt::format("{}[{}]", path_, parts.size()));
    return parts;
  }
  [[nodiscard]] std::vector<Part> items_if_any() const { return is_null() ? std::vector<Part>() : items(); }

  [[nodiscard]] std::string text() const { return as<std::string>(json_.is_string(), "text"); }
  [[nodiscard]] std::optional<std::string> text_if_any() const {
    return is_null() ? std::nullopt : std::optional(text());
  }
  // Returns the index of its text among the names. `kind` says in an error what they are names of.
  [[nodiscard]] size_t choice(const std::string& kind, const std::vector<std::string>& names) const {
    const auto found = std::ranges::find(names, text());
    if (found == names.end()) fail(unknown_name(kind, text(), names));
    return static_cast<size_t>(found - names.begin());
  }
  [[nodiscard]] bool truth() const { return as<bool>(json_.is_boolean(), "true or false"); }
  [[nodiscard]] double number() const {
    return as<double>(json_.is_number() && json_ >= 0, "a number that is not negative");
  }
  [[nodiscard]] double time() const {
    return as<double>(json_.is_number() && json_ > 0, "a time above zero");
  }
  [[nodiscard]] std::optional<double> number_if_any() const {
    return is_null() ? std::nullopt : std::optional(number());
  }
  static constexpr uint64_t kNoBound = uint64_t{1} << 63;
  [[nodiscard]] int64_t whole(uint64_t below = kNoBound) const {
    return as<int64_t>(json_.is_number_unsigned() && json_.get<uint64_t>() < below,
                       below == kNoBound ? "a whole number, without a point or a sign"
                                         : fmt::format("a whole number below {}", below));
  }
  [[nodiscard]] Value value() const {
    expect(json_.is_primitive() && !is_null(), "a number, a boolean or text");
    return value_from(json_);
  }
  [[nodiscard]] std::vector<double> numbers() const {
    std::vector<double> all;
    for (const Part& item : items()) all.push_back(item.number());
    return all;
  }
  [[nodiscard]] Config config() const {
    expect(json_.is_object() && json_.size() <= kMaxParameters,
           fmt::format("an object of at most {} settings", kMaxParameters));
    Config settings;
    for (auto item = json_.begin(); item != json_.end(); ++item)
      settings.emplace_back(item.key(), (*this)[item.key()].value());
    return settings;
  }
  [[nodiscard]] Sizes sizes() const {
    Sizes all;
    for (const auto& setting : config()) all[setting.first] = (*this)[setting.first].whole();
    return all;
  }
  // Returns a file's contents, which are stored as text or, if they are not UTF-8, as a list of bytes.
  [[nodiscard]] std::string contents() const {
    if (!json_.is_array()) return text();
    std::string bytes;
    for (const Json& byte : json_) bytes += static_cast<char>(Part(byte, file_, path_).whole(256));
    return bytes;
  }

 private:
  void expect(bool holds, const std::string& what) const {
    if (!holds) fail(fmt::format("expected {}, but found {:.60}", what, is_null() ? "nothing" : dump(json_)));
  }
  template <class Type>
  [[nodiscard]] Type as(bool holds, const std::string& what) const {
    expect(holds, what);
    return json_.get<Type>();
  }

  const Json& json_;
  const std::string& file_;
  std::string path_;
};

Descriptor read_device(const Part& part) {
  Descriptor device{part["vendor"].text(), part["type"].text(),    part["generation"].text(),
                    part["model"].text(),  part["backend"].text(), part["driver"].text()};
  Sizes limits = part["limits"].sizes();
  for (const auto& [name, limit] : named_limits()) device.limits.*limit = limits[name];
  return device;
}

// Reads the fields that profiles, portfolios and measurements share: what was measured, and how it was
// verified.
template <class Record>
Record read_origin(const Part& part, const Descriptor& device) {
  Record record;
  record.device = device;
  record.source_hash = SourceHash(part["source_hash"].text());
  record.recipe_hash = unless_empty(part["recipe_hash"].text());
  if (const Part verification = part["verification"]; !verification.is_null())
    record.verification = {unless_empty(verification["rules_hash"].text()),
                           unless_empty(verification["data_hash"].text())};
  record.verified = part["verified"].truth();
  return record;
}

CheckRecord read_check(const Part& part) {
  CheckRecord check{.coverage = {.condition = part["size_condition"].text_if_any()}};
  for (const Part& sizes : part["passed_sizes"].items()) check.coverage.passed.push_back(sizes.sizes());
  for (const Part& sizes : part["failed_sizes"].items()) check.coverage.failed.push_back(sizes.sizes());
  for (const Part& inputs : part["other_inputs"].items()) check.other_inputs.push_back(inputs.text());
  if (const Part floor = part["floor"]; !floor.is_null())
    check.floor = {floor["time_ms"].number(), floor["limit"].text()};
  return check;
}

Assurance read_assurance(const Part& part) {
  Assurance assurance{.reference = static_cast<Assurance::Reference>(
                          part["reference"].choice("reference", reference_names())),
                      .doubt = part["doubt"].text_if_any()};
  for (const auto& input : part["inputs"].config())
    assurance.inputs[input.first] = part["inputs"][input.first].text();
  if (!part["passed_sizes"].is_null()) assurance.check = read_check(part);
  if (const Part sanitizer = part["sanitizer"]; !sanitizer.is_null())
    assurance.sanitizing = {sanitizer["ran"].truth(), sanitizer["remark"].text()};
  return assurance;
}

// The limit of a Unix time, in seconds. Any earlier time still makes a date, and fits 64 bits as
// microseconds.
constexpr uint64_t kEndOfTime = uint64_t{1} << 37;

// Reads a profile or a pin. A pin may never have been measured, so its time may be zero.
Profile read_profile(const Part& part, const std::string& name, const Descriptor& device, bool is_pin) {
  auto profile = read_origin<Profile>(part, device);
  profile.name = name;
  profile.sizes = part["size"].sizes();
  profile.config = part["config"].config();

  const std::vector<Part> interval = part["interval_ms"].items(2);
  profile.timing = {is_pin ? part["time_ms"].number() : part["time_ms"].time(),
                    interval[0].number(),
                    interval[1].number(),
                    part["samples_ms"].numbers(),
                    stored_figure(part["energy_mj"].number_if_any().value_or(0)),
                    stored_figure(part["cost"].number_if_any().value_or(0))};
  profile.timing.clock_mhz = stored_figure(part["clock_mhz"].number_if_any().value_or(0));
  for (const auto& [metric, value] : part["metrics"].is_null() ? Config() : part["metrics"].config()) {
    if (value.is_number()) profile.timing.metrics[metric] = value.number();
  }

  profile.flops = part["flops"].number_if_any();
  profile.bytes = part["bytes"].number_if_any();
  for (const Part& sizes : part["checked_sizes"].items()) profile.checked_sizes.push_back(sizes.sizes());
  for (const Part& runner_up : part["rivals"].items())
    profile.runners_up.push_back({runner_up["config"].config(), runner_up["time_ms"].time()});
  if (!part["checked"].is_null()) profile.assurance = read_assurance(part["checked"]);
  if (!part["cut_short_after"].is_null())
    profile.cut_short_after = static_cast<size_t>(part["cut_short_after"].whole());
  profile.campaign = part["campaign"].text();
  profile.problem_hash = part["problem_hash"].text();
  profile.check_key = part["check_key"].text();
  profile.finished_at = part["finished_at"].whole(kEndOfTime);
  return profile;
}

Portfolio read_portfolio(const Part& part, const std::string& name, const Descriptor& device) {
  auto portfolio = read_origin<Portfolio>(part, device);
  portfolio.name = name;
  for (const Part& variant : part["variants"].items()) portfolio.variants.push_back(variant.config());
  for (const Part& tuned : part["sizes"].items()) {
    portfolio.sizes.push_back({tuned["size"].sizes(), tuned["calls"].number_if_any(), tuned["best_ms"].time(),
                               Portfolio::TunedSize::times_from(tuned["times_ms"].numbers())});
  }

  for (const Part& entry : part["rule"].items()) {
    Portfolio::Branch& branch =
        portfolio.rule.emplace_back(Portfolio::Branch{unless_empty(entry["when"].text()), {}});
    for (const Part& variant : entry["ranking"].items())
      branch.ranking.push_back(static_cast<size_t>(variant.whole()));
    // Evaluate the condition once, so that an invalid one is reported now rather than during a choice.
    if (branch.when && !portfolio.sizes.empty())
      static_cast<void>(Expression(*branch.when, entry.place()).evaluate(scope_of(portfolio.sizes[0].sizes)));
  }

  portfolio.loss = part["loss"].number();
  portfolio.expected_loss = part["expected_loss"].number_if_any();
  portfolio.campaign = part["campaign"].text();
  portfolio.finished_at = part["finished_at"].whole(kEndOfTime);
  if (!portfolio.is_whole()) part.fail("its rule or times do not fit its variants");
  return portfolio;
}

Status read_status(const Part& part) {
  std::vector<std::string> names;
  for (auto status = Status::kOk; status <= Status::kTimeout;
       status = Status{static_cast<uint8_t>(names.size() + 1)}) {
    if (part.text() == names.emplace_back(to_string(status))) return status;
  }
  part.fail(unknown_name("status", part.text(), names));
}

// Reads a table of measurements. A row is [index of a list in "parameters", values, status, time,
// is_checked].
Measurements read_rows(const Part& part, const Descriptor& device) {
  auto measured = read_origin<Measurements>(part, device);
  measured.sizes = part["size"].sizes();
  measured.measured_at = part["measured_at"].whole(kEndOfTime);
  std::vector<std::vector<std::string>> layouts;
  for (const Part& layout : part["parameters"].items()) {
    layouts.emplace_back();
    for (const Part& name : layout.items()) layouts.back().push_back(name.text());
  }

  for (const Part& row : part["rows"].items()) {
    const std::vector<Part> cells = row.items(5);
    const std::vector<std::string>& names = layouts[static_cast<size_t>(cells[0].whole(layouts.size()))];
    Measurements::Entry& entry = measured.entries.emplace_back();
    for (const Part& value : cells[1].items(names.size()))
      entry.config.emplace_back(names[entry.config.size()], value.value());
    entry.status = read_status(cells[2]);
    entry.time_ms = entry.status == Status::kOk ? cells[3].time() : 0;
    entry.is_checked = cells[4].truth();
  }

  if (!part["costs"].is_null()) {
    auto entry = measured.entries.begin();
    for (const Part& cost : part["costs"].items(measured.entries.size()))
      (entry++)->cost = stored_figure(cost.number());
  }

  const auto entry_of = [&](const Part& addition) -> Measurements::Entry& {
    return measured.entries[static_cast<size_t>(addition["row"].whole(measured.entries.size()))];
  };
  for (const Part& check : part["checks"].items_if_any()) {
    Measurements::Entry& entry = entry_of(check);
    // A tool that knows nothing of checks may have changed the row since.
    if (entry.status == Status::kOk && entry.is_checked)
      entry.check = std::make_shared<const CheckRecord>(read_check(check));
  }
  for (const Part& finding : part["hazards"].items_if_any()) {
    Measurements::Entry& entry = entry_of(finding);
    if (entry.status != Status::kWrongResult) finding["row"].fail("that row is no wrong result");
    entry.hazard = static_cast<Hazard>(finding["hazard"].choice("hazard", hazard_names()));
  }
  return measured;
}

Method read_method(const Part& part) {
  const std::vector<std::string> names = objective_names();
  const std::string& name =
      names[part["objective"].is_null() ? 0 : part["objective"].choice("objective", names)];
  return {name, !part["cold_cache"].is_null() && part["cold_cache"].truth()};
}

// Loads the problem that a bundle embeds, or returns null if it has none. Throws InputError unless it matches
// the catalog's source hash, name and main size.
std::shared_ptr<const Problem> read_problem(const Part& part, const Catalog& catalog) {
  if (part.is_null()) return nullptr;
  ProblemFiles files("", part["main"].text());
  for (const Part& file : part["files"].items()) files.add(file["path"].text(), file["contents"].contents());
  const ProblemOverrides overrides{
      .verify = part["verify"].truth(), .reads_data = false, .method = read_method(part)};
  std::shared_ptr<const Problem> problem;
  try {
    problem = std::make_shared<const Problem>(load_problem(std::move(files), overrides));
  } catch (const InputError& error) {
    part.fail(error.what());
  }
  if (problem->source_hash != catalog.source_hash) part.fail("its source is not the one that was tuned");
  if (problem->name != catalog.name || problem->main_size != catalog.main_size)
    part.fail("its name or main size is not that of its results");
  return problem;
}

// Gives the problem's rules hash to the records of its source that lack one. Older bundles do not say what a
// record was verified against, and their records were fresh for the bundle's problem.
void assume_own_rules(Catalog& catalog) {
  const auto assume = [&](auto& records) {
    for (auto& record : records) {
      if (catalog.problem && record.source_hash == catalog.source_hash && !record.verification.rules_hash)
        record.verification.rules_hash = catalog.problem->rules_hash;
    }
  };
  assume(catalog.profiles);
  assume(catalog.portfolios);
  assume(catalog.measurements);
}

CompiledProgram read_program(const Part& part) {
  const auto texts = [&](const char* key) {
    std::vector<std::string> all;
    for (const Part& item : part[key].items()) all.push_back(item.text());
    return all;
  };
  return {part["architecture"].text(), part["compiler"].text(), part["macros"].text(),
          part["options"].text(),      texts("names"),          texts("symbols"),
          part["report"].text(),       part["image"].text(),    part["assembly"].text(),
          part["hash"].text()};
}

Catalog read_problem_entry(const Part& part) {
  Catalog catalog{part["name"].text(), SourceHash(part["source_hash"].text()), part["main_size"].sizes()};
  if (catalog.name.empty()) part["name"].fail("it is empty");
  catalog.problem = read_problem(part["problem"], catalog);

  for (const Part& entry : part["devices"].items()) {
    const Descriptor device = read_device(entry);
    for (const Part& profile : entry["profiles"].items())
      catalog.profiles.push_back(read_profile(profile, catalog.name, device, false));
    for (const Part& portfolio : entry["portfolios"].items())
      catalog.portfolios.push_back(read_portfolio(portfolio, catalog.name, device));
    for (const Part& pin : entry["pins"].items()) {
      catalog.pins.push_back({read_profile(pin, catalog.name, device, true), pin["all_sizes"].truth(),
                              pin["time_ms"].number() > 0});
    }
    for (const Part& measured : entry["measurements"].items())
      catalog.measurements.push_back(read_rows(measured, device));
  }

  for (const Part& program : part["programs"].items_if_any())
    catalog.programs.push_back(read_program(program));

  assume_own_rules(catalog);
  if (const Part hashes = part["data_hashes"]; !hashes.is_null()) {
    for (const Part& entry : hashes.items())
      catalog.data_hashes[entry["size"].sizes()] = unless_empty(entry["hash"].text());
  }
  return catalog;
}

// Parses the JSON, and adds a hint to the error if the text looks truncated.
Json parse_bundle(std::string_view text, const std::string& file) {
  try {
    return parse_json(text, {file, 1});
  } catch (const InputError& error) {
    const bool ends_early = std::string_view(error.what()).find("end of input") != std::string_view::npos;
    if (!ends_early && trimmed(text).ends_with('}')) throw;
    throw InputError(fmt::format("{}; the bundle may be cut short", error.what()));
  }
}

}  // namespace

bool is_bundle(std::string_view text) {
  return text.find(fmt::format("\"{}\"", kBundleFormat)) != std::string_view::npos;
}

std::vector<Catalog> read_bundle(std::string_view bytes, const std::string& file) {
  if (bytes.size() > kMaxBundleBytes)
    throw InputError(Place{file},
                     fmt::format("it is larger than the limit of {} MiB", kMaxBundleBytes >> 20));
  const std::string text = gunzip(bytes, kMaxBundleBytes, Place{file});
  if (!is_bundle(text))
    throw InputError(Place{file}, "it is no bundle in UTF-8; `tunefarm export` writes one");

  const Json json = parse_bundle(text, file);
  const Part bundle(json, file, "");
  if (bundle["format"].text() != kBundleFormat) bundle["format"].fail("it is no bundle");
  if (const int64_t version = bundle["version"].whole(); version != kBundleVersion) {
    throw InputError(
        Place{file},
        fmt::format("it is a bundle of version {}, and this release knows version {}; use a newer tunefarm",
                    version, kBundleVersion));
  }

  std::vector<Catalog> catalogs;
  std::set<std::string> names;
  for (const Part& entry : bundle["problems"].items()) {
    if (!names.insert(catalogs.emplace_back(read_problem_entry(entry)).name).second)
      entry.fail("an earlier problem has this name");
  }
  return catalogs;
}

std::string problem_meant(const std::vector<std::string>& names, const std::optional<std::string>& problem,
                          const std::string& file) {
  if (!problem && names.size() != 1)
    throw InputError(Place{file},
                     fmt::format("it has {} problems; name one: {}", names.size(), fmt::join(names, ", ")));
  if (problem && std::ranges::count(names, *problem) == 0)
    throw InputError(Place{file}, unknown_name("problem", *problem, names));
  return problem ? *problem : names[0];
}

Catalog catalog_in_bundle(std::string_view bytes, const std::string& file,
                          const std::optional<std::string>& problem) {
  std::vector<Catalog> catalogs = read_bundle(bytes, file);
  return std::move(
      *std::ranges::find(catalogs, problem_meant(names_of(catalogs), problem, file), &Catalog::name));
}

}  // namespace tunefarm

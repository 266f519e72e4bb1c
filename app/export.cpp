#include "app/export.h"

#include <fmt/format.h>

#include <set>

#include "app/bundle_code.h"
#include "app/catalog_lookup.h"
#include "app/layout_comparison.h"
#include "app/option_values.h"
#include "app/output_file.h"
#include "app/store_access.h"
#include "choice/bundle.h"
#include "choice/c_header.h"
#include "choice/freshness.h"
#include "choice/wrong_results.h"
#include "common/backend_traits.h"
#include "common/gzip.h"
#include "common/invariant.h"
#include "common/text.h"
#include "db/catalogs.h"
#include "db/exchange.h"

namespace tunefarm::app {
namespace {

constexpr const char* kSizesChooseTrials =
    "--size and --campaign choose among trials; give kernel-tuner, t4 or csv, and a NAME";

enum class Format : uint8_t {
  kBundle,
  kHeader,
  kProfilesCsv,
  kKernelTuner,
  kT4,
  kTrialsCsv,
  kHlo,
  kVllm,
  kVllmDense,
  kSglang
};

// Warns of each model that has only stale profiles. Applications use only what was measured with the
// catalog's own source.
void warn_of_stale_models(const Catalog& catalog, const Reporter& reporter) {
  std::map<std::string, bool> is_fresh;
  for (const Profile& profile : catalog.profiles) {
    if (profile.source_hash.exists())
      is_fresh[profile.device.label()] |= source_changes(catalog, profile).empty();
  }
  for (const auto& [model, has_fresh] : is_fresh) {
    if (has_fresh) continue;
    reporter.warn(
        printable(fmt::format("every profile of '{}' on {} is stale, so "
                              "applications will not use it; run `tunefarm recheck`",
                              catalog.name, model)));
  }
}

// Returns whether the catalog has something that the format can hold. A problem that the format cannot hold
// is an error if the user named it, and is otherwise left out with a warning.
bool suits_format(const Catalog& catalog, Format format, bool was_named, const Reporter& reporter) {
  if (format != Format::kProfilesCsv && catalog.problem && catalog.problem->module()) {
    const std::string lack =
        fmt::format("'{}' is a module, with no kernel to launch; --format hlo exports it", catalog.name);
    if (was_named) throw InputError(Place{"--format"}, lack);
    reporter.warn(printable(lack));
    return false;
  }
  if (catalog.profiles.empty() && catalog.pins.empty()) return false;
  if (format != Format::kHeader || is_launchable(catalog)) return true;
  const std::string lack =
      catalog.problem && catalog.problem->kernel()
          ? fmt::format("a header is for {}; export '{}' as a bundle, for the runtime library",
                        backend_with(Capability::kCHeader).title, catalog.name)
          : fmt::format("'{}' has only recordings or commands, and no kernel for a header", catalog.name);
  if (was_named) throw std::runtime_error(lack);
  reporter.warn(printable(lack));
  return false;
}

Catalog catalog_to_export(StoreReader& store, const std::string& name, Format format,
                          const DeviceFilter& filter, const Reporter& reporter) {
  Catalog catalog = open_catalog(store, name);
  if (format == Format::kProfilesCsv) {
    prepare_listing(catalog, store);
  } else {
    add_measurements_to(catalog, store);
    replace_wrong_winners(catalog);
  }
  filter.apply(catalog);
  std::erase_if(catalog.profiles, std::not_fn(&Profile::is_finished));
  const auto is_simulated = [](const Profile& profile) { return profile.device.is_simulated(); };
  const bool is_module = catalog.problem && catalog.problem->module();
  if (format == Format::kHeader && !is_module && std::erase_if(catalog.profiles, is_simulated) > 0)
    reporter.warn(printable(fmt::format("a header leaves out the simulated profiles of '{}'", catalog.name)));
  return catalog;
}

// Exports profiles as a bundle, a header or CSV. A catalog takes far more memory than its text, so catalogs
// are handled one at a time. Only a header keeps them all, as it shares tables among them.
Exported export_profiles(const ExportOptions& options, Format format, const Reporter& reporter) {
  if ((!options.sizes.empty() && format != Format::kBundle) || options.campaign)
    throw InputError(Place{"--format"}, kSizesChooseTrials);
  const DeviceFilter filter(options.device, options.backend);
  const ReadAccess access(options.store, reporter);
  StoreReader& store = access.store();

  Exported exported;
  std::string bundle_text;
  BundleWriter bundle([&](std::string_view part) {
    if (bundle_text.size() + part.size() > kMaxBundleBytes) {
      throw std::runtime_error(fmt::format(
          "the bundle would pass the limit of {} MiB; name the problems to export", kMaxBundleBytes >> 20));
    }
    bundle_text.append(part);
  });
  std::vector<Catalog> for_header;
  std::vector<Listed> listed;
  std::set<std::string> taken;

  const bool are_named = !options.names.empty();
  const auto name_in_store = [&](const std::string& name) {
    // A header is only for the default back end, whichever this machine prefers.
    const bool is_for_default = format == Format::kHeader && !filter.device() && !options.backend;
    return is_for_default ? stored_name(store, default_backend().name, name) : filter.name_for(store, name);
  };
  for (const std::string& name : are_named ? options.names : store.problem_names()) {
    Catalog catalog =
        catalog_to_export(store, are_named ? name_in_store(name) : name, format, filter, reporter);
    if (!suits_format(catalog, format, are_named, reporter) || !taken.insert(catalog.name).second) continue;
    if (format != Format::kProfilesCsv) warn_of_stale_models(catalog, reporter);
    exported.contents.push_back(fmt::format("{} profiles of {}", catalog.profiles.size(), catalog.name));
    if (format == Format::kBundle) {
      add_compiled_programs(catalog, options, reporter);
      if (!catalog.programs.empty())
        exported.contents.push_back(fmt::format("{} compiled programs", catalog.programs.size()));
      else if (!options.sizes.empty() && are_named)
        throw InputError(Place{"--size"}, kSizesChooseTrials);
      bundle.add(catalog);
    } else if (format == Format::kHeader) {
      for_header.push_back(std::move(catalog));
    } else {
      std::ranges::move(list_profiles(catalog, filter.device()), std::back_inserter(listed));
    }
  }

  if (taken.empty())
    throw std::runtime_error("the store has no such profiles; `tunefarm profiles` lists them");
  bundle.finish();
  if (format == Format::kBundle) {
    exported.data = std::move(bundle_text);
  } else if (format == Format::kHeader) {
    exported.data = write_c_header(for_header);
  } else {
    exported.data = std::move(listed);
  }
  return exported;
}

const Recording& the_only_one(const std::vector<Recording>& recordings) {
  if (recordings.size() == 1) return recordings[0];
  std::vector<AmbiguousExport::Candidate> candidates;
  candidates.reserve(recordings.size());
  for (const Recording& each : recordings)
    candidates.push_back({each.header.device, each.header.sizes, each.size()});
  throw AmbiguousExport(std::move(candidates));
}

std::string trials_in(Format format, const std::vector<Recording>& recordings) {
  if (format == Format::kTrialsCsv) return trials_csv(recordings);
  const Recording& recording = the_only_one(recordings);
  return format == Format::kT4 ? t4_results(recording) : kernel_tuner_cache(recording);
}

// Exports one problem's trials, as CSV, T4 results or a Kernel Tuner cache.
Exported export_trials(const ExportOptions& options, Format format, const Reporter& reporter) {
  if (options.names.size() != 1)
    throw InputError(Place{"NAME"}, "this format holds the trials of one problem; name it");
  TrialQuery query{.name = options.names[0],
                   .campaign = options.campaign,
                   .model = options.device.model,
                   .backend = options.backend,
                   .sizes = parse_one_size(options.sizes)};
  DeviceOptions kind = options.device;
  if (!kind.device) kind.model.reset();
  const DeviceFilter filter(kind, std::nullopt);
  ReadAccess access(options.store, reporter);
  const DeviceFilter named = filter.device() ? filter : DeviceFilter(options.device, options.backend);
  query.name = named.name_for(access.store(), query.name);
  if (filter.device()) {
    query.device_class = filter.device()->device_class();
    query.model.reset();
  }

  std::vector<Recording> recordings = select_trials(access.store(), query);
  std::erase_if(recordings, [&](const Recording& each) { return !filter.passes(each.header.device); });
  if (recordings.empty())
    throw std::runtime_error(fmt::format("'{}' has no trials on such a device", query.name));

  Exported exported{trials_in(format, recordings)};
  for (const Recording& each : recordings) {
    exported.contents.push_back(fmt::format("{} trials on {} at {}", each.size(), each.header.device.label(),
                                            to_string(each.header.sizes)));
  }
  return exported;
}

// Returns the device of --device, or else the only model on which the problem was tuned.
Descriptor device_to_export_for(const ExportOptions& options, Catalog catalog) {
  const DeviceFilter filter(options.device, options.backend);
  if (filter.device()) return *filter.device();
  filter.apply(catalog);
  if (catalog.profiles.empty())
    throw std::runtime_error(fmt::format("'{}' was not tuned on such a device", catalog.name));
  Descriptor newest = std::ranges::max(catalog.profiles, {}, &Profile::finished_at).device;
  if (std::ranges::any_of(catalog.profiles,
                          [&](const Profile& each) { return each.device.model != newest.model; }))
    throw InputError(Place{"--device"},
                     fmt::format("'{}' was tuned on several devices; name one", catalog.name));
  return newest;
}

// Exports an HLO module with the layouts that `best` would answer.
Exported export_module(const ExportOptions& options, const Reporter& reporter) {
  if (options.names.size() != 1) throw InputError(Place{"NAME"}, "this format holds one module; name it");
  const ReadAccess access(options.store, reporter);
  Catalog catalog = open_catalog(access.store(), options.names[0]);
  if (!catalog.problem || !catalog.problem->module())
    throw InputError(Place{"--format"}, fmt::format("'{}' is no HLO module", catalog.name));
  const Descriptor device = device_to_export_for(options, catalog);
  add_measurements_to(catalog, access.store());
  const Choice choice = choose(catalog, {.device = device});
  if (!choice.answer)
    throw std::runtime_error(fmt::format("no layouts of '{}' fit {}", catalog.name, device.label()));
  if (choice.answer->match != Match::kExact || !choice.answer->stale.empty())
    reporter.warn(
        "this module was not tuned on that device as it is now; `tunefarm best` says where its layouts are "
        "from");
  return {module_with_layouts(*catalog.problem, device, choice.answer->config),
          {fmt::format("{} with its layouts for {}", catalog.name, device.label())}};
}

// Returns the format that the ending of the output's name implies.
std::string format_implied_by(const std::string& output) {
  std::filesystem::path name = lower_case(output);
  if (name.extension() == ".gz") name = name.stem();
  const std::string extension = name.extension();
  if (extension == ".csv" || extension == ".hlo") return extension.substr(1);
  return extension == ".h" || extension == ".hpp" || extension == ".c" ? "header" : "bundle";
}

// Returns the format that --format names, or else the one that the output implies.
Format format_of(const ExportOptions& options) {
  // These are in the order of the enumerators.
  const std::vector<std::string> names{"bundle", "header", "profiles-csv", "kernel-tuner", "t4",
                                       "csv",    "hlo",    "vllm",         "vllm-dense",   "sglang"};
  std::string name =
      options.format ? lower_case(*options.format) : format_implied_by(options.output.value_or(""));
  std::ranges::replace(name, '_', '-');
  if (name == "json") return Format::kBundle;
  if (name == "csv" && options.names.empty()) return Format::kProfilesCsv;

  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw InputError(Place{"--format"}, unknown_name("format", name, names));
  return static_cast<Format>(found - names.begin());
}

}  // namespace

std::optional<ServingFormat> serving_format_of(const ExportOptions& options) {
  const Format format = format_of(options);
  if (format == Format::kVllm) return ServingFormat::kVllm;
  if (format == Format::kVllmDense) return ServingFormat::kVllmDense;
  if (format == Format::kSglang) return ServingFormat::kSglang;
  return std::nullopt;
}

Exported export_from_store(const ExportOptions& options, const Reporter& reporter) {
  const Format format = format_of(options);
  if (format != Format::kBundle && !options.architectures.empty())
    throw InputError(Place{"--arch"}, "only a bundle carries compiled code");
  if (format == Format::kHlo) return export_module(options, reporter);
  if (format == Format::kKernelTuner || format == Format::kT4 || format == Format::kTrialsCsv)
    return export_trials(options, format, reporter);
  ensure(!serving_format_of(options), "a folder of files is not exported as one");
  return export_profiles(options, format, reporter);
}

void write_export(const std::string& path, const std::string& bytes) {
  if (lower_case(path).ends_with(".gz")) return write_output(path, gzip(bytes));
  write_output(path, bytes);
}

}  // namespace tunefarm::app

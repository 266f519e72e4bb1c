#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <set>

#include "choice/bundle.h"
#include "choice/c_header.h"
#include "choice/freshness.h"
#include "choice/wrong_results.h"
#include "cli/asking.h"
#include "cli/flag_values.h"
#include "cli/layout_view.h"
#include "cli/output_file.h"
#include "common/gzip.h"
#include "common/text.h"
#include "db/catalogs.h"
#include "db/exchange.h"
#include "views/listing.h"
#include "views/table.h"

namespace tunefarm::cli {
namespace {

// Returns the format that --format names, or else the one that the output's extension implies.
std::string format_named_by(const ExportFlags& flags) {
  const std::vector<std::string> formats{"bundle", "header", "profiles-csv", "kernel-tuner",
                                         "t4",     "csv",    "hlo"};
  std::string format = lower_case(flags.format);
  std::ranges::replace(format, '_', '-');
  if (format.empty()) {
    std::filesystem::path name = lower_case(flags.output);
    if (name.extension() == ".gz") name = name.stem();
    const std::string extension = name.extension();
    format = extension == ".csv" || extension == ".hlo"                      ? extension.substr(1)
             : extension == ".h" || extension == ".hpp" || extension == ".c" ? "header"
                                                                             : "bundle";
  }
  if (format == "json") return "bundle";
  if (format == "csv" && flags.names.empty()) return "profiles-csv";
  if (std::ranges::count(formats, format) == 0) {
    throw InputError(Place{"--format"}, unknown_name("format", format, formats));
  }
  return format;
}

struct Exported {
  std::string text;
  std::vector<std::string> contents;
};

// Warns of each model that has only stale profiles. Applications use only what was measured with the
// catalog's own source.
void warn_of_stale_models(const Catalog& catalog) {
  std::map<std::string, bool> is_fresh;
  for (const Profile& profile : catalog.profiles) {
    if (!profile.source_hash.empty())
      is_fresh[profile.device.label()] |= source_changes(catalog, profile).empty();
  }
  for (const auto& [model, has_fresh] : is_fresh) {
    if (has_fresh) continue;
    spdlog::warn("{}", printable(fmt::format("every profile of '{}' on {} is stale, so "
                                             "applications will not use it; run `tunefarm recheck`",
                                             catalog.name, model)));
  }
}

// Returns whether the catalog has something that the format can hold. A problem that the format cannot hold
// is an error if the user named it, and is otherwise left out with a warning.
bool suits_format(const Catalog& catalog, const std::string& format, bool was_named) {
  if (format != "profiles-csv" && catalog.problem && catalog.problem->graph) {
    const std::string lack =
        fmt::format("'{}' is a module, with no kernel to launch; --format hlo exports it", catalog.name);
    if (was_named) throw InputError(Place{"--format"}, lack);
    spdlog::warn("{}", printable(lack));
    return false;
  }
  if (catalog.profiles.empty() && catalog.pins.empty()) return false;
  if (format != "header" || is_launchable(catalog)) return true;
  const std::string lack =
      catalog.problem && !catalog.problem->launches.empty()
          ? fmt::format("a header is for {}; export '{}' as a bundle, for the runtime library",
                        backend_with(Capability::kCHeader).title, catalog.name)
          : fmt::format("'{}' has only recordings or commands, and no kernel for a header", catalog.name);
  if (was_named) throw std::runtime_error(lack);
  spdlog::warn("{}", printable(lack));
  return false;
}

Catalog catalog_to_export(StoreReader& store, const std::string& name, const std::string& format,
                          const DeviceFilter& filter) {
  Catalog catalog = open_catalog(store, name);
  if (format == "profiles-csv") {
    prepare_listing(catalog, store);
  } else {
    add_measurements_to(catalog, store);
    replace_wrong_winners(catalog);
  }
  filter.apply(catalog);
  std::erase_if(catalog.profiles, std::not_fn(&Profile::is_finished));
  const auto is_simulated = [](const Profile& profile) { return profile.device.is_simulated(); };
  const bool is_module = catalog.problem && catalog.problem->graph;
  if (format == "header" && !is_module && std::erase_if(catalog.profiles, is_simulated) > 0)
    spdlog::warn("{}",
                 printable(fmt::format("a header leaves out the simulated profiles of '{}'", catalog.name)));
  return catalog;
}

// Exports profiles as a bundle, a header or CSV. A catalog takes far more memory than its text, so catalogs
// are handled one at a time. Only a header keeps them all, as it shares tables among them.
Exported export_profiles(const ExportFlags& flags, const std::string& format) {
  if (!flags.sizes.empty() || !flags.campaign.empty())
    throw InputError(Place{"--format"},
                     "--size and --campaign choose among trials; give kernel-tuner, t4 or csv, and a NAME");
  const DeviceFilter filter(flags.device, flags.backend);
  const ReadAccess access(flags.store);
  StoreReader& store = access.store();

  Exported exported;
  BundleWriter bundle([&](std::string_view part) {
    if (exported.text.size() + part.size() > kMaxBundleBytes) {
      throw std::runtime_error(fmt::format(
          "the bundle would pass the limit of {} MiB; name the problems to export", kMaxBundleBytes >> 20));
    }
    exported.text.append(part);
  });
  std::vector<Catalog> for_header;
  std::vector<Listed> listed;
  std::set<std::string> taken;

  const bool are_named = !flags.names.empty();
  for (const std::string& name : are_named ? flags.names : store.problem_names()) {
    Catalog catalog =
        catalog_to_export(store, are_named ? filter.name_for(store, name) : name, format, filter);
    if (!suits_format(catalog, format, are_named) || !taken.insert(catalog.name).second) continue;
    if (format != "profiles-csv") warn_of_stale_models(catalog);
    exported.contents.push_back(fmt::format("{} profiles of {}", catalog.profiles.size(), catalog.name));
    if (format == "bundle") {
      bundle.add(catalog);
    } else if (format == "header") {
      for_header.push_back(std::move(catalog));
    } else {
      std::ranges::move(list_profiles(catalog, filter.device()), std::back_inserter(listed));
    }
  }

  if (taken.empty())
    throw std::runtime_error("the store has no such profiles; `tunefarm profiles` lists them");
  bundle.finish();
  if (format == "header") exported.text = write_c_header(for_header);
  if (format == "profiles-csv") exported.text = profiles_csv(listed);
  return exported;
}

const Recording& the_only_one(const std::vector<Recording>& recordings) {
  if (recordings.size() == 1) return recordings[0];
  std::vector<Row> rows{{"--model", "--backend", "--size", "trials"}};
  for (const Recording& each : recordings) {
    rows.push_back({each.header.device.model, each.header.device.backend, to_string(each.header.sizes),
                    std::to_string(each.size())});
  }
  throw InputError(
      "this format holds one device at one size; choose among these, or with --device or --campaign:\n" +
      format_table(rows, 2));
}

// Exports one problem's trials, as CSV, T4 results or a Kernel Tuner cache.
Exported export_trials(const ExportFlags& flags, const std::string& format) {
  if (flags.names.size() != 1)
    throw InputError(Place{"NAME"}, "this format holds the trials of one problem; name it");
  TrialQuery query{flags.names[0],     flags.campaign, "",
                   flags.device.model, flags.backend,  parse_one_size(flags.sizes)};
  DeviceFlags kind = flags.device;
  if (kind.device.empty()) kind.model.clear();
  const DeviceFilter filter(kind, "");
  ReadAccess access(flags.store);
  if (filter.device()) {
    query.name = filter.name_for(access.store(), query.name);
    query.device_class = filter.device()->device_class();
    query.model.clear();
  }

  std::vector<Recording> recordings = select_trials(access.store(), query);
  std::erase_if(recordings, [&](const Recording& each) { return !filter.passes(each.header.device); });
  if (recordings.empty())
    throw std::runtime_error(fmt::format("'{}' has no trials on such a device", query.name));

  Exported exported{format == "csv"
                        ? trials_csv(recordings)
                        : (format == "t4" ? t4_results : kernel_tuner_cache)(the_only_one(recordings))};
  for (const Recording& each : recordings) {
    exported.contents.push_back(fmt::format("{} trials on {} at {}", each.size(), each.header.device.label(),
                                            to_string(each.header.sizes)));
  }
  return exported;
}

// Returns the device of --device, or else the only model on which the problem was tuned.
Descriptor device_to_export_for(const ExportFlags& flags, Catalog catalog) {
  const DeviceFilter filter(flags.device, flags.backend);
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
Exported export_module(const ExportFlags& flags, const std::string& /*format*/) {
  if (flags.names.size() != 1) throw InputError(Place{"NAME"}, "this format holds one module; name it");
  const ReadAccess access(flags.store);
  Catalog catalog = open_catalog(access.store(), flags.names[0]);
  if (!catalog.problem || !catalog.problem->graph)
    throw InputError(Place{"--format"}, fmt::format("'{}' is no HLO module", catalog.name));
  const Descriptor device = device_to_export_for(flags, catalog);
  add_measurements_to(catalog, access.store());
  const Choice choice = choose(catalog, {.device = device});
  if (!choice.answer)
    throw std::runtime_error(fmt::format("no layouts of '{}' fit {}", catalog.name, device.label()));
  if (choice.answer->match != Match::kExact || !choice.answer->stale.empty())
    spdlog::warn(
        "this module was not tuned on that device as it is now; `tunefarm best` says where its layouts are "
        "from");
  return {LayoutView(*catalog.problem, device, choice.answer->config).module(),
          {fmt::format("{} with its layouts for {}", catalog.name, device.label())}};
}

}  // namespace

int run_export(const ExportFlags& flags) {
  const std::string format = format_named_by(flags);
  const bool is_of_trials = format == "kernel-tuner" || format == "t4" || format == "csv";
  const auto [text, contents] = (format == "hlo" ? export_module
                                 : is_of_trials  ? export_trials
                                                 : export_profiles)(flags, format);
  if (flags.output.empty() || flags.output == "-") {
    if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size())
      throw_errno("cannot write the result");
    return 0;
  }
  if (lower_case(flags.output).ends_with(".gz")) {
    write_output(flags.output, gzip(text));
  } else {
    write_output(flags.output, text);
  }
  for (const std::string& part : contents) spdlog::info("wrote {}", printable(part));
  return 0;
}

}  // namespace tunefarm::cli

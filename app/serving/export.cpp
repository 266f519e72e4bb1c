#include "app/serving/export.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "app/catalog_lookup.h"
#include "app/option_values.h"
#include "app/output_file.h"
#include "app/store_access.h"
#include "common/names.h"
#include "common/text.h"
#include "db/catalogs.h"

namespace tunefarm::app {
namespace {

// The settings that the servers' own files have beside the usual six.
constexpr std::array kOtherServingParameters{
    "SPLIT_K", "USE_TMA", "grf_mode", "kpack", "num_ctas", "waves_per_eu", "matrix_instr_nonkdim"};

const TensorProgram* tensor_program_of(const Catalog& catalog) {
  return catalog.problem ? catalog.problem->tensors() : nullptr;
}

// Returns the version of --triton-version, or else the one that the problem was tuned with, if it has one.
std::optional<std::string> triton_version_for(const ServingOptions& options, const Catalog& catalog) {
  if (options.triton_version) return triton_release_of(*options.triton_version);
  const TensorProgram* program = tensor_program_of(catalog);
  if (program == nullptr || !program->packages.contains("triton")) return std::nullopt;
  return triton_release_of(program->packages.at("triton"));
}

// In a Triton kernel's list, a configuration has the value "default" for a parameter that only others set.
void drop_unset_parameters(Config& config) {
  std::erase_if(config, [](const auto& setting) { return setting.second == Value("default"); });
}

void require_serving_sizes(const Catalog& catalog, const ServingNames& names, const Sizes& selected) {
  const auto [first, second] = names.shape();
  for (const char* size : {kBatchSize, first, second}) {
    if (catalog.main_size.contains(size)) continue;
    throw InputError(Place{"--format"},
                     printable(fmt::format("'{}' has no size {}; this format needs sizes named {}, {} and {}",
                                           catalog.name, size, kBatchSize, first, second)));
  }
  for (const auto& [name, size] : selected) {
    if (!catalog.main_size.contains(name))
      throw InputError(Place{"--size"}, unknown_name("size", name, keys_of(catalog.main_size)));
  }
}

// Returns the configuration with the usual six parameters first. Throws InputError if it lacks one.
Config in_serving_order(Config config, const std::string& problem) {
  auto next = config.begin();
  for (const char* name : kServingParameters) {
    const auto setting = std::ranges::find(config, name, &Config::value_type::first);
    if (setting == config.end() || setting->second.kind() != Value::Kind::kInteger) {
      throw InputError(Place{"--format"},
                       printable(fmt::format("'{}' has no integer parameter {}; this format needs {}",
                                             problem, name, fmt::join(kServingParameters, ", "))));
    }
    std::rotate(next++, setting, setting + 1);
  }
  return config;
}

// Returns a size that keeps two winners of one problem from sharing a file. Sizes that follow the batch size,
// such as a count of padded rows, may differ between a file's keys. K may not, as it belongs to the layer.
std::optional<std::string> clashing_size(const Sizes& a, const Sizes& b) {
  const bool have_one_key = a.at(kBatchSize) == b.at(kBatchSize);
  for (const auto& [name, size] : a) {
    if (size != b.at(name) && (have_one_key || name == "K")) return name;
  }
  return std::nullopt;
}

// Returns why two winners of one problem cannot be in one file, or nothing if they can.
std::optional<std::string> why_apart(const ServedWinner& a, const ServedWinner& b) {
  if (a.device.model != b.device.model || a.device.realm() != b.device.realm())
    return fmt::format("both {} and {}; choose one with --model or --device", a.device.label(),
                       b.device.label());
  const std::optional<std::string> size = clashing_size(a.sizes, b.sizes);
  if (!size) return std::nullopt;
  return fmt::format("both {0}={1} and {0}={2}, as its name lacks {0}; choose one, as with --size {0}={1}",
                     *size, a.sizes.at(*size), b.sizes.at(*size));
}

void add_winner(ServingFile& file, const std::string& problem, ServedWinner winner) {
  const auto refuse = [&](const std::string& contents) {
    throw InputError(printable(fmt::format("{} would hold {}", file.path.filename().string(), contents)));
  };
  if (file.problem != problem)
    refuse(fmt::format("both '{}' and '{}'; export them apart, as with --down", file.problem, problem));
  for (const auto& entry : file.winners) {
    if (const std::optional<std::string> reason = why_apart(entry.second, winner)) refuse(*reason);
  }
  winner.config = in_serving_order(std::move(winner.config), problem);
  const int64_t batch_size = winner.sizes.at(kBatchSize);
  file.winners.emplace(batch_size, std::move(winner));
}

// Warns of what would surprise the user of a file. A server passes every setting on to its own kernel.
void warn_of_surprises(const ServingFile& file, const Reporter& reporter) {
  const auto warn = [&](const std::string& text) {
    reporter.warn(printable(fmt::format("{}: {}", file.path.filename().string(), text)));
  };
  if (file.winners.begin()->second.device.is_simulated()) warn("its times are simulated");
  if (std::ranges::any_of(file.winners, [](const auto& entry) { return !entry.second.verified; }))
    warn("not all of its configurations are verified");

  std::set<std::string> unusual;
  for (const auto& entry : file.winners) {
    for (const auto& [name, value] : entry.second.config) unusual.insert(name);
  }
  for (const char* name : kServingParameters) unusual.erase(name);
  for (const char* name : kOtherServingParameters) unusual.erase(name);
  if (!unusual.empty())
    warn(fmt::format("it sets {}, which the server's kernel must take too", fmt::join(unusual, ", ")));
}

void check_serving_options(const ExportOptions& options) {
  if (options.names.empty()) throw InputError(Place{"NAME"}, "name the problems to export in this format");
  if (!options.output || options.output == "-")
    throw InputError(Place{"--output"}, "this format has files of fixed names; name a folder for them");
  if (std::filesystem::exists(*options.output) && !std::filesystem::is_directory(*options.output))
    throw InputError(Place{"--output"}, fmt::format("'{}' is a file; name a folder", *options.output));
  if (options.campaign)
    throw InputError(Place{"--campaign"},
                     "it chooses among trials, and this format holds the stored winners");
}

}  // namespace

std::vector<ServingFile> plan_serving_files(const ExportOptions& options, ServingFormat format,
                                            const Reporter& reporter) {
  check_serving_options(options);
  const ServingNames names(format, options.serving);
  const DeviceFilter filter(options.device, options.backend);
  const WinnerSelection selection{filter, parse_one_size(options.sizes),
                                  options.backend || options.device.device};
  const ReadAccess access(options.store, reporter);
  StoreReader& store = access.store();

  std::map<std::filesystem::path, ServingFile> by_path;
  std::set<std::string> taken;
  for (const std::string& name : options.names) {
    Catalog catalog = open_catalog(store, filter.name_for(store, name));
    if (!taken.insert(catalog.name).second) continue;
    require_serving_sizes(catalog, names, selection.sizes);
    add_measurements_to(catalog, store);
    const std::optional<std::string> version = triton_version_for(options.serving, catalog);

    std::vector<ServedWinner> winners = served_winners(catalog, store, selection, reporter);
    if (winners.empty()) {
      throw std::runtime_error(
          fmt::format("'{}' has no such winners to export; `tunefarm profiles` lists them", catalog.name));
    }
    for (ServedWinner& winner : winners) {
      if (tensor_program_of(catalog) != nullptr) drop_unset_parameters(winner.config);
      const std::filesystem::path path =
          *options.output / names.path_of(winner.sizes, winner.device.model, version);
      ServingFile empty{path, catalog.name, format == ServingFormat::kVllm ? version : std::nullopt};
      add_winner(by_path.try_emplace(path, std::move(empty)).first->second, catalog.name, std::move(winner));
    }
  }

  std::vector<ServingFile> files;
  for (auto& [path, file] : by_path) {
    warn_of_surprises(file, reporter);
    files.push_back(std::move(file));
  }
  return files;
}

void write_serving_file(const ServingFile& file, const std::string& text) {
  std::filesystem::create_directories(file.path.parent_path());
  write_output(file.path, text);
}

}  // namespace tunefarm::app

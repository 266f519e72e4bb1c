#include "app/import.h"

#include <fmt/format.h>

#include "app/answers.h"
#include "app/catalog_lookup.h"
#include "app/option_values.h"
#include "app/serving/reader.h"
#include "app/store_access.h"
#include "choice/bundle.h"
#include "common/gzip.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/backup_file.h"
#include "db/exchange.h"

namespace tunefarm::app {
namespace {

// Returns a recording's header with the options' changes, and with the device that models_for() gave it.
// Throws InputError if it must not be stored.
Recording::Header header_to_store(Recording::Header header, const std::optional<std::string>& model,
                                  const ImportOptions& options, const Place& place) {
  if (options.name) header.name = *options.name;
  if (!options.sizes.empty()) header.sizes = parse_one_size(options.sizes);
  if (header.device.model.ends_with(kSimulatedMark))
    throw InputError(place, "its times are simulated, and would pass for real ones; move them as a bundle");
  if (model) header.device = identify_by_name(*model);
  if (!header.device.has_model()) {
    throw InputError(place, "it names no device; give --model, such as --model \"AMD Instinct MI250X\"");
  }
  const auto is_in_name = [&](const Objective& objective) {
    return !objective.is_time() && header.name.find("@" + objective.name) != std::string::npos;
  };
  if (std::ranges::any_of(Objective::built_in(), is_in_name)) {
    throw InputError(place,
                     "a recording ranks by time; give another --name, or move these results as a bundle");
  }
  header.device.backend = kImportBackend;
  return header;
}

// Returns the name itself or, for a problem's file, the name that it declares.
std::string problem_named_by(const std::string& name) {
  return names_a_file(name) ? load_problem(ProblemFiles::on_disk(name), {.reads_data = false}).name : name;
}

// The parsed input files of an import. Every file is read and checked before anything is stored.
struct ImportBatch {
  ImportBatch(const ImportOptions& options, const Reporter& reporter);

  std::vector<std::pair<std::string, Catalog>> catalogs;  // with their file's path
  std::vector<std::string> paths;                         // of the recordings
  std::vector<RecordingFile> files;
  std::vector<Recording::Header> headers;
  std::vector<ServingConfigs> starting_points;
  std::string started_problem;  // the name of the problem that they are for

 private:
  void read(const std::string& path);
  void check_options(const ImportOptions& options) const;
};

void ImportBatch::read(const std::string& path) {
  if (std::error_code unknown; std::filesystem::is_directory(path, unknown)) {
    std::ranges::move(read_serving_folder(path), std::back_inserter(starting_points));
    return;
  }
  if (is_backup(path)) throw InputError(Place{path}, "it is a backup, which `tunefarm restore` reads");
  ProblemFiles disk = ProblemFiles::on_disk(path);
  const ProblemFiles::Entry& file = disk.get(disk.main(), Place{path}, kMaxProblemBytes);
  if (is_serving_file(path, *file.contents)) {
    starting_points.push_back(read_serving_file(path, *file.contents));
  } else if (is_bundle(gunzip(*file.contents, kMaxRecordingBytes, Place{path}))) {
    for (Catalog& catalog : read_bundle(*file.contents, path))
      catalogs.emplace_back(path, std::move(catalog));
  } else {
    files.push_back(RecordingFile::of(file, path));
    paths.push_back(path);
  }
}

void ImportBatch::check_options(const ImportOptions& options) const {
  if (!starting_points.empty() && !options.name) {
    throw InputError(Place{starting_points[0].path},
                     "it names no problem; give --problem, with the name of the one to start from it");
  }
  if (!files.empty()) return;
  const bool describes_recording = options.model || !options.sizes.empty();
  if (!starting_points.empty() && describes_recording)
    throw InputError(Place{starting_points[0].path},
                     "--model and --size are for recordings; this file's name has its own");
  if (starting_points.empty() && (options.name || describes_recording))
    throw InputError(Place{options.files[0]},
                     "--name, --model and --size are for recordings; a bundle has its own");
}

ImportBatch::ImportBatch(const ImportOptions& options, const Reporter& reporter) {
  for (const std::string& path : options.files) read(path);
  check_options(options);
  if (!starting_points.empty()) started_problem = problem_named_by(*options.name);

  const std::vector<std::optional<std::string>> models = models_for(files, options.model);
  for (size_t i = 0; i < files.size(); ++i) {
    headers.push_back(header_to_store(files[i].recording->header, models[i], options, Place{paths[i]}));
    for (const std::string& warning : files[i].recording->warnings) reporter.warn(warning);
  }
}

std::vector<Imported::BundledProblem> store_bundles(RedisStore& store, const ImportBatch& batch,
                                                    bool takes_source, const Reporter& reporter) {
  std::vector<Imported::BundledProblem> stored;
  for (const auto& [path, catalog] : batch.catalogs) {
    stored.push_back(
        {path, catalog.name, merge_catalog(store, catalog, unix_microseconds() / 1'000'000, takes_source)});
    if (catalog.source_hash.exists() &&
        source_in(*store.current_source(catalog.name)) != catalog.source_hash) {
      reporter.warn(printable(
          fmt::format("{}: '{}' has another source than this store's, so its results are stale here; "
                      "--take-source makes it the current one",
                      path, catalog.name)));
    }
  }
  return stored;
}

std::vector<Imported::RecordedTrials> store_recordings(RedisStore& store, const ImportBatch& batch) {
  std::vector<Imported::RecordedTrials> stored;
  for (size_t i = 0; i < batch.files.size(); ++i) {
    const Recording& recording = *batch.files[i].recording;
    const std::optional<Profile> best = import_trials(store, batch.files[i], batch.headers[i]);
    size_t failed = 0;
    for (size_t trial = 0; trial < recording.size(); ++trial) failed += recording.outcome(trial).ok() ? 0 : 1;
    stored.push_back({batch.paths[i], batch.headers[i], recording.size(), failed, best});
  }
  return stored;
}

wire::StartingPoints record_of(const ServingConfigs& file) {
  wire::StartingPoints record;
  record.set_file(file.name);
  if (file.model) record.set_model(*file.model);
  for (const auto& [sizes, config] : file.entries) {
    wire::StartingPoints::Entry& entry = *record.add_entries();
    *entry.mutable_sizes() = to_wire(sizes);
    *entry.mutable_config() = to_wire(config);
  }
  return record;
}

std::vector<Imported::StartingPoints> store_starting_points(RedisStore& store, const ImportBatch& batch,
                                                            const Reporter& reporter) {
  if (batch.starting_points.empty()) return {};
  Batch records;
  std::vector<Imported::StartingPoints> stored;
  for (const ServingConfigs& file : batch.starting_points) {
    records.starting_points.emplace_back(batch.started_problem, record_of(file));
    stored.push_back({file.path, batch.started_problem, file.entries.size()});
  }
  store.commit_unfenced(records);
  if (!store.runs_of(batch.started_problem).empty())
    reporter.warn(
        "a campaign that has begun goes on without these; --fresh or another --seed begins a new one");
  return stored;
}

}  // namespace

Imported import_files(const ImportOptions& options, const Reporter& reporter) {
  const ImportBatch batch(options, reporter);
  const StoreAccess access(options.store, reporter);
  RedisStore store(access.address());
  Imported imported{store_bundles(store, batch, options.take_source, reporter),
                    store_recordings(store, batch), store_starting_points(store, batch, reporter)};
  for (const Imported::BundledProblem& each : imported.bundled)
    renew_answers(options.store, store, {each.problem}, reporter);
  return imported;
}

}  // namespace tunefarm::app

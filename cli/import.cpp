#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "choice/bundle.h"
#include "cli/commands.h"
#include "cli/flag_values.h"
#include "common/gzip.h"
#include "db/backup_file.h"
#include "db/catalogs.h"
#include "db/exchange.h"
#include "views/json.h"
#include "views/table.h"

namespace tunefarm::cli {
namespace {

// The parsed input files of an import. Every file is read and checked before anything is stored.
struct ImportBatch {
  explicit ImportBatch(const ImportFlags& flags);

  std::vector<std::pair<std::string, Catalog>> catalogs;  // with their file's path
  std::vector<std::string> paths;                         // of the recordings
  std::vector<RecordingFile> files;
  std::vector<Recording::Header> headers;
};

ImportBatch::ImportBatch(const ImportFlags& flags) {
  for (const std::string& path : flags.files) {
    if (is_backup(path)) throw InputError(Place{path}, "it is a backup, which `tunefarm restore` reads");
    ProblemFiles disk = ProblemFiles::on_disk(path);
    const ProblemFiles::Entry& file = disk.get(disk.main(), Place{path}, kMaxProblemBytes);
    if (!is_bundle(gunzip(*file.contents, kMaxRecordingBytes, Place{path}))) {
      files.push_back(RecordingFile::of(file, path));
      paths.push_back(path);
      continue;
    }
    for (Catalog& catalog : read_bundle(*file.contents, path))
      catalogs.emplace_back(path, std::move(catalog));
  }
  if (files.empty() && !(flags.name.empty() && flags.model.empty() && flags.sizes.empty()))
    throw InputError(Place{flags.files[0]},
                     "--name, --model and --size are for recordings; a bundle has its own");

  const std::vector<std::string> models = models_for(files, flags.model);
  for (size_t i = 0; i < files.size(); ++i) {
    Recording::Header& header = headers.emplace_back(files[i].recording->header);
    if (!flags.name.empty()) header.name = flags.name;
    if (!flags.sizes.empty()) header.sizes = parse_one_size(flags.sizes);
    if (header.device.model.ends_with(kSimulatedMark))
      throw InputError(Place{paths[i]},
                       "its times are simulated, and would pass for real ones; move them as a bundle");
    if (!models[i].empty()) header.device = identify_by_name(models[i]);
    if (header.device.model.empty()) {
      throw InputError(Place{paths[i]},
                       "it names no device; give --model, such as --model \"AMD Instinct MI250X\"");
    }
    if (header.name.find("@energy") != std::string::npos || header.name.find("@edp") != std::string::npos) {
      throw InputError(Place{paths[i]},
                       "a recording ranks by time; give another --name, or move these results as a bundle");
    }
    header.device.backend = kImportBackend;
    for (const std::string& warning : files[i].recording->warnings) spdlog::warn("{}", warning);
  }
}

// Merges the bundles into the store. Returns a summary table, and appends the same to `imported` as JSON.
std::string store_bundles(RedisStore& store, const ImportBatch& batch, bool takes_source, Json& imported) {
  std::vector<Row> rows{{"file", "problem", "new", "known", "outranked by ours"}};
  for (const auto& [path, catalog] : batch.catalogs) {
    const Merged merged = merge_catalog(store, catalog, unix_microseconds() / 1'000'000, takes_source);
    imported.push_back({{"file", path},
                        {"problem", catalog.name},
                        {"added", merged.added},
                        {"known", merged.known},
                        {"outranked", merged.outranked}});
    rows.push_back({path, catalog.name, std::to_string(merged.added), std::to_string(merged.known),
                    std::to_string(merged.outranked)});
    if (!catalog.source_hash.empty() &&
        store.current_source(catalog.name)->source_hash() != catalog.source_hash) {
      spdlog::warn("{}", printable(fmt::format(
                             "{}: '{}' has another source than this store's, so its results are stale here; "
                             "--take-source makes it the current one",
                             path, catalog.name)));
    }
  }
  return batch.catalogs.empty() ? "" : format_table(rows);
}

std::string store_recordings(RedisStore& store, const ImportBatch& batch, Json& imported) {
  const std::vector<RecordingFile>& files = batch.files;
  std::vector<Row> rows{{"file", "problem", "device", "size", "trials", "failed", "best"}};
  for (size_t i = 0; i < files.size(); ++i) {
    const Recording& recording = *files[i].recording;
    const Recording::Header& header = batch.headers[i];
    const std::optional<Profile> best = import_trials(store, files[i], header);
    size_t failed = 0;
    for (size_t trial = 0; trial < recording.size(); ++trial) failed += recording.outcome(trial).ok() ? 0 : 1;
    imported.push_back({{"file", batch.paths[i]},
                        {"problem", header.name},
                        {"device", json_of(header.device)},
                        {"size", json_of(header.sizes)},
                        {"trials", recording.size()},
                        {"failed", failed},
                        {"best", best ? json_of(best->config, best->timing, {}, {}) : Json()}});
    rows.push_back({batch.paths[i], header.name, header.device.label(), to_string(header.sizes),
                    std::to_string(recording.size()), std::to_string(failed),
                    best ? format_milliseconds(best->timing.time_ms) : "none"});
  }
  return files.empty() ? "" : format_table(rows);
}

}  // namespace

int run_import(const ImportFlags& flags) {
  const ImportBatch batch(flags);
  const StoreAccess access(flags.store);
  RedisStore store(access.address());
  Json imported = Json::array();
  std::string tables = store_bundles(store, batch, flags.take_source, imported);
  tables += store_recordings(store, batch, imported);
  if (flags.json) {
    print_json({{"imported", imported}});
  } else {
    fmt::print("{}", tables);
  }
  return 0;
}

}  // namespace tunefarm::cli

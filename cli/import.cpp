#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/json.h"
#include "cli/table.h"
#include "db/exchange.h"

namespace tunefarm::cli {

int run_import(const ImportFlags& flags) {
  // Every file is read before anything is stored.
  std::vector<RecordingFile> files;
  files.reserve(flags.files.size());
  for (const std::string& path : flags.files) files.push_back(RecordingFile::read(path));
  const std::vector<std::string> models = models_for(files, flags.model);
  std::vector<Recording::Header> headers;
  for (size_t i = 0; i < files.size(); ++i) {
    Recording::Header& header = headers.emplace_back(files[i].recording->header);
    if (!flags.name.empty()) header.name = flags.name;
    if (!flags.sizes.empty()) header.sizes = parse_one_size(flags.sizes);
    if (!models[i].empty()) header.device = identify_by_name(models[i]);
    if (header.device.model.empty()) {
      throw InputError(Place{flags.files[i]},
                       "it names no device; give --model, such as --model \"AMD Instinct MI250X\"");
    }
    header.device.backend = kImportBackend;
    for (const std::string& warning : files[i].recording->warnings) spdlog::warn("{}", warning);
  }

  const StoreAccess access(flags.store);
  RedisStore store(access.address());
  Json imported = Json::array();
  std::vector<Row> rows{{"file", "problem", "device", "size", "trials", "failed", "best"}};
  for (size_t i = 0; i < files.size(); ++i) {
    const Recording& recording = *files[i].recording;
    const Recording::Header& header = headers[i];
    const std::optional<Profile> best = import_trials(store, files[i], header);
    size_t failed = 0;
    for (size_t trial = 0; trial < recording.size(); ++trial) failed += recording.outcome(trial).ok() ? 0 : 1;
    imported.push_back({{"file", flags.files[i]},
                        {"problem", header.name},
                        {"device", json_of(header.device)},
                        {"size", json_of(header.sizes)},
                        {"trials", recording.size()},
                        {"failed", failed},
                        {"best", best ? json_of(best->config, best->timing, {}, {}) : Json()}});
    rows.push_back({flags.files[i], header.name, header.device.label(), to_string(header.sizes),
                    std::to_string(recording.size()), std::to_string(failed),
                    best ? format_milliseconds(best->timing.time_ms) : "none"});
  }
  if (flags.json) {
    print_json({{"imported", imported}});
  } else {
    fmt::print("{}", format_table(rows));
  }
  return 0;
}

}  // namespace tunefarm::cli

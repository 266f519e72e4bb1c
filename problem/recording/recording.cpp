#include "problem/recording/recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "common/gzip.h"
#include "problem/problem.h"
#include "problem/recording/formats.h"

namespace tunefarm {
namespace {

// Returns a file's name without its folder and extension: "runs/conv.json.gz" gives "conv".
std::string bare_name(const std::string& path) {
  const std::filesystem::path file(path);
  return file.extension() == ".gz" ? file.stem().stem() : file.stem();
}

// Adds to `axes` the parameters and values of `config` that they lack. Throws InputError beyond the limits.
void add_values(std::vector<Axis>& axes, const Config& config, const Place& place) {
  for (const auto& [name, value] : config) {
    auto axis = std::ranges::find(axes, name, &Axis::name);
    if (axis == axes.end()) axis = axes.insert(axis, {name, {}});
    if (!axis->index_of(value)) axis->values.push_back(value);
    if (axes.size() > kMaxParameters || axis->values.size() > kMaxValues) {
      throw InputError(place, fmt::format("'{}' passes the limit of {} parameters with {} values each", name,
                                          kMaxParameters, kMaxValues));
    }
  }
}

// Returns the warnings about a file that could be read, but may not mean what the user expects.
std::vector<std::string> caveats_of(const formats::Document& document, const Recording& recording) {
  const Json& header = document.header();
  std::vector<std::string> caveats;
  if (document.is_unclosed()) {
    caveats.push_back(
        fmt::format("it is not closed, and is read up to its last whole entry, number {}", document.size()));
    if (document.list_key() == "results" && !header.contains("metadata"))
      caveats.emplace_back("its metadata are lost; times are taken for milliseconds");
  }
  if (const std::string objective = text_member(header, "objective");
      !objective.empty() && objective != "time") {
    caveats.push_back(fmt::format("its objective is '{}', but trials are ranked by time", objective));
  }
  const Json& extent = member(header, "problem_size");
  if (dump(extent) != "\"\"" && extent.size() > recording.header.sizes.size()) {
    caveats.push_back(fmt::format(
        "its problem_size {:.80} is not up to three whole numbers; import takes --size", dump(extent)));
  }
  if (!recording.fastest())
    caveats.push_back("every trial failed; the first: " + recording.outcome(0).evidence);
  return caveats;
}

}  // namespace

Recording::Recording(Header about, const std::vector<Axis>& axes, std::vector<Entry> entries,
                     const Place& place)
    : header(std::move(about)) {
  // Declared axes keep the order of their values. An undeclared one is sorted if it is all numbers.
  for (const Axis& axis : axes) {
    for (const Value& value : axis.values) add_values(table_.axes, {{axis.name, value}}, place);
  }
  const size_t declared = table_.axes.size();
  for (const Entry& entry : entries) add_values(table_.axes, entry.first, place);
  for (Axis& axis : std::span(table_.axes).subspan(declared)) {
    if (std::ranges::all_of(axis.values, &Value::is_number)) {
      std::ranges::sort(axis.values, {}, &Value::number);
    }
  }

  for (Entry& entry : entries) {
    std::optional<Point> point = locate(table_.axes, entry.first);
    if (!point) {
      throw InputError(place, fmt::format("the configuration {} lacks a parameter that others have",
                                          to_string(entry.first)));
    }
    const auto [found, is_new] = entry_at_.try_emplace(*point, outcomes_.size());
    if (is_new) {
      table_.points.push_back(std::move(*point));
      outcomes_.emplace_back();
    }
    outcomes_[found->second] = std::move(entry.second);
  }
}

const Outcome* Recording::find(const Config& config) const {
  const std::optional<Point> point = locate(table_.axes, config);
  const auto found = point ? entry_at_.find(*point) : entry_at_.end();
  return found != entry_at_.end() ? &outcomes_[found->second] : nullptr;
}

std::optional<size_t> Recording::fastest() const {
  std::optional<size_t> best;
  for (size_t entry = 0; entry < size(); ++entry) {
    if (outcomes_[entry].ok() &&
        (!best || outcomes_[entry].timing->time_ms < outcomes_[*best].timing->time_ms)) {
      best = entry;
    }
  }
  return best;
}

std::shared_ptr<const Recording> try_read_recording(const ProblemFiles::Entry& file,
                                                    const std::string& path) {
  // The key includes the file's name, as that names a recording that has no name of its own.
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<const Recording>> in_use;
  const std::scoped_lock lock(mutex);
  std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const Recording>& known = in_use[file.hash + bare_name(path)];
  if (auto recording = known.lock()) return recording;

  const formats::Document document(gunzip(*file.contents, kMaxRecordingBytes, Place{path}), path);
  if (!document.list_key()) return nullptr;
  auto recording = std::make_shared<Recording>(document.list_key() == "cache" ? formats::read_cache(document)
                                                                              : formats::read_t4(document));
  if (recording->size() == 0) throw InputError(Place{path}, "it holds no trial");
  if (recording->header.name.empty()) recording->header.name = bare_name(path);
  for (const std::string& caveat : caveats_of(document, *recording))
    recording->warnings.push_back(fmt::format("{}: {}", path, caveat));
  known = recording;
  return recording;
}

std::vector<std::optional<std::string>> models_for(const std::vector<RecordingFile>& files,
                                                   const std::optional<std::string>& model) {
  const auto is_named = [](const RecordingFile& file) { return file.recording->header.device.has_model(); };
  const bool all_are_named = std::ranges::all_of(files, is_named);
  std::vector<std::optional<std::string>> models;
  models.reserve(files.size());
  for (const RecordingFile& file : files)
    models.push_back(all_are_named || !is_named(file) ? model : std::nullopt);
  return models;
}

RecordingFile RecordingFile::read(const std::string& path) {
  ProblemFiles files = ProblemFiles::on_disk(path);
  return of(files.get(files.main(), Place{path}, kMaxProblemBytes), path);
}

RecordingFile RecordingFile::of(const ProblemFiles::Entry& file, const std::string& path) {
  RecordingFile result{try_read_recording(file, path), file.hash};
  if (!result.recording) {
    throw InputError(Place{path},
                     "it has neither the \"cache\" of a Kernel Tuner file nor the \"results\" of a T4 file");
  }
  return result;
}

}  // namespace tunefarm

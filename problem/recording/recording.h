#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/axis.h"
#include "common/descriptor.h"
#include "common/trial.h"
#include "problem/files.h"

namespace tunefarm {

// Trials of one kernel on one device at one size: what a Kernel Tuner cache or a T4 file holds.
class Recording {
 public:
  struct Header {
    std::string name;
    Descriptor device;  // its model is empty where the file names none
    Sizes sizes;
    bool verified = false;
    std::string extras;  // the file's other fields, as a JSON object
  };
  using Entry = std::pair<Config, Outcome>;

  // Parameters and values that `axes` lack are added. Of entries with one configuration the last holds.
  // Throws InputError, at `place`, where an entry lacks a parameter, or a limit is passed.
  Recording(Header about, const std::vector<Axis>& axes, std::vector<Entry> entries, const Place& place);

  Header header;
  std::vector<std::string> warnings;  // of reading it

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] size_t size() const { return outcomes_.size(); }
  [[nodiscard]] Config config(size_t entry) const { return config_at(table_.axes, table_.points[entry]); }
  [[nodiscard]] const Outcome& outcome(size_t entry) const { return outcomes_[entry]; }
  // Null where it was not recorded. For the matching, see locate().
  [[nodiscard]] const Outcome* find(const Config& config) const;
  [[nodiscard]] std::optional<size_t> fastest() const;

 private:
  Table table_;
  std::vector<Outcome> outcomes_;
  std::unordered_map<Point, size_t, PointHash> entry_at_;
};

constexpr size_t kMaxRecordingBytes = size_t{1} << 30;  // unpacked

// Reads a Kernel Tuner cache or T4 results, gzipped or not; null for other JSON. Throws InputError. A file
// that is still in use in this process is not read again.
std::shared_ptr<const Recording> try_read_recording(const ProblemFiles::Entry& file, const std::string& path);

struct RecordingFile {
  std::shared_ptr<const Recording> recording;
  std::string hash;

  // Stands for the driver of a replay device: two recordings of one card must not share their results.
  [[nodiscard]] std::string identity() const { return "recording " + hash; }

  // Throws InputError unless the path is a recording with at least one trial.
  static RecordingFile read(const std::string& path);
  static RecordingFile of(const ProblemFiles::Entry& file, const std::string& path);
};

// Which files a --model flag names: those that name no device or, where all do, all. The others get no text.
std::vector<std::string> models_for(const std::vector<RecordingFile>& files, const std::string& model);

std::string kernel_tuner_cache(const Recording& recording);
std::string t4_results(const Recording& recording);
// A row for each trial, and a column for each size and parameter of any of the recordings.
std::string trials_csv(const std::vector<Recording>& recordings);

}  // namespace tunefarm

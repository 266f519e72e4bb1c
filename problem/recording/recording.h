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

  // Parameters and values that the entries use but `axes` lacks are added. If several entries have the same
  // configuration, the last one wins. Throws InputError, at `place`, if an entry lacks a parameter or there
  // are too many parameters or values.
  Recording(Header about, const std::vector<Axis>& axes, std::vector<Entry> entries, const Place& place);

  Header header;
  std::vector<std::string> warnings;  // from reading the file

  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] size_t size() const { return outcomes_.size(); }
  [[nodiscard]] Config config(size_t entry) const { return config_at(table_.axes, table_.points[entry]); }
  [[nodiscard]] const Outcome& outcome(size_t entry) const { return outcomes_[entry]; }
  // Returns the configuration's outcome, or null if it was not recorded. locate() says how it is matched.
  [[nodiscard]] const Outcome* find(const Config& config) const;
  // Returns the index of the fastest trial, or nothing if every trial failed.
  [[nodiscard]] std::optional<size_t> fastest() const;

 private:
  Table table_;
  std::vector<Outcome> outcomes_;
  std::unordered_map<Point, size_t, PointHash> entry_at_;
};

constexpr size_t kMaxRecordingBytes = size_t{1} << 30;  // after decompression

// Reads a Kernel Tuner cache or T4 results, gzipped or not, and returns null for any other JSON. Throws
// InputError. If this process still holds a recording of the same file, that one is returned.
std::shared_ptr<const Recording> try_read_recording(const ProblemFiles::Entry& file, const std::string& path);

// A recording, and the hash of the file that it was read from.
struct RecordingFile {
  std::shared_ptr<const Recording> recording;
  std::string hash;

  // Returns the text that a replay device has as its driver, so that two recordings of the same card do not
  // share their results.
  [[nodiscard]] std::string identity() const { return "recording " + hash; }

  // These read a recording from disk, or from a loaded file. They throw InputError unless it is a recording
  // with at least one trial.
  static RecordingFile read(const std::string& path);
  static RecordingFile of(const ProblemFiles::Entry& file, const std::string& path);
};

// Returns, for each file, `model` if the --model flag applies to it, or else nothing. The flag
// applies to the files that name no device or, if every file names one, to all of them.
std::vector<std::optional<std::string>> models_for(const std::vector<RecordingFile>& files,
                                                   const std::optional<std::string>& model);

// These return the text of a Kernel Tuner cache and of a T4 file. The first throws InputError if a parameter
// has the name of one of a trial's fields.
std::string kernel_tuner_cache(const Recording& recording);
std::string t4_results(const Recording& recording);
// Returns CSV with a row for each trial, and a column for each size, parameter and metric of any recording.
std::string trials_csv(const std::vector<Recording>& recordings);

}  // namespace tunefarm

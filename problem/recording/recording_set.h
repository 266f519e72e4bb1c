#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "problem/recording/recording.h"

namespace tunefarm {

struct Problem;

// The recordings of one kernel on one device, one for each size: those of a folder, or a single file.
class RecordingSet {
 public:
  struct Member {
    std::string path;
    RecordingFile file;
  };

  // These read a file or a folder from disk, or from loaded files. They throw InputError unless all are
  // recordings that belong together.
  static RecordingSet read(const std::string& path);
  static RecordingSet of(const ProblemFiles& files);

  // Returns the recordings in the order of their sizes. There is at least one.
  [[nodiscard]] const std::vector<Member>& members() const { return members_; }
  [[nodiscard]] const Recording& first() const { return *members_[0].file.recording; }
  [[nodiscard]] std::vector<Sizes> sizes() const;
  // Returns the recording that answers for a problem's sizes. Throws InputError, at `place`, unless exactly
  // one does.
  [[nodiscard]] const std::shared_ptr<const Recording>& at(const Sizes& asked, const Place& place) const;

  // Returns the parameters, with the values that any of the recordings gives them.
  [[nodiscard]] std::vector<Axis> axes() const;
  // Returns the configurations that any of the recordings holds.
  [[nodiscard]] Table table() const;

  // Returns the hash of the files' contents, which for a single file is that file's.
  [[nodiscard]] std::string hash() const;
  // Returns the text that a replay device has as its driver.
  [[nodiscard]] std::string identity() const;

 private:
  explicit RecordingSet(std::vector<Member> members);

  std::vector<Member> members_;
};

// Returns the files of a recording or of a folder of them, as those of a problem. Throws InputError for a
// folder that has no such file, or too many.
ProblemFiles recording_files(const std::string& path);
// Returns whether the files are those of a folder of recordings.
bool is_folder_of_recordings(const ProblemFiles& files);

// Returns the indices of the recorded sizes that contradict none of a problem's. A size that only one side
// names contradicts nothing.
std::vector<size_t> matching_sizes(const std::vector<Sizes>& recorded, const Sizes& asked);
// Returns whether the device replays recordings of several sizes.
bool replays_several_sizes(const Descriptor& device);
// Returns the only configurations that are valid at these sizes, or null unless the problem is recorded.
std::shared_ptr<const Table> recorded_configurations(const Problem& problem, const Sizes& sizes);

}  // namespace tunefarm

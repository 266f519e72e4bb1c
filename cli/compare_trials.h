#pragma once

#include <functional>
#include <list>

#include "cli/compare_device.h"
#include "cli/sharing.h"
#include "views/comparison.h"

namespace tunefarm::cli {

// What `compare` runs on this machine: the checks of shipped configurations that its second side has not
// tried, and races of the two sides.
class CompareTrials {
 public:
  // Gives the files of a side's problem, with their data where that is to be had. It may throw.
  using FilesOf = std::function<ProblemFiles(const Catalog&)>;

  // What runs for the second side in a race.
  enum class Racer : uint8_t {
    kNone,
    kWinner,
    kShipped,  // the first side's winner; the second's own only where that is faster
  };

  CompareTrials(const CompareFlags& flags, FilesOf files_before, FilesOf files_after);

  // This machine's device of that model for the problem; null where it has none.
  const ChosenDevice* device_like(const Descriptor& wanted, const Problem& problem);

  // Moves the change's unchecked configurations that fail to its failures, and drops those that pass. It
  // then times both sides, unless the racer is none. What cannot be done is said in the change's notes.
  void complete(Change& change, Racer racer);

 private:
  CompareDevice& open(const ChosenDevice& device);
  void check_shipped(Change& change, const Problem& problem, CompareDevice& device);
  void time_both(Change& change, const Problem& problem, CompareDevice& device,
                 const std::vector<Config>& racers);

  const CompareFlags& flags_;
  TimeLimits limits_;
  FilesOf files_before_;
  FilesOf files_after_;
  std::vector<ChosenDevice> named_;                         // by --device
  std::map<std::string, std::vector<ChosenDevice>> found_;  // by back end
  std::list<ChosenDevice> suited_;
  std::optional<CompareDevice> open_;
};

}  // namespace tunefarm::cli

#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/compare/compare.h"
#include "app/compare/device.h"

namespace tunefarm::app {

// Runs the trials that `compare A B` needs on this machine. It checks the shipped configurations that B has
// not tried, and races A against B.
class CompareTrials {
 public:
  // Returns the files of a side's problem, with their data files if those are available. It may throw.
  using FilesOf = std::function<ProblemFiles(const Catalog&)>;

  // Selects the configuration that runs for B in a race.
  enum class Racer : uint8_t {
    kNone,
    kWinner,
    kShipped,  // A's winner, or B's own if that is faster
  };

  CompareTrials(const CompareOptions& options, FilesOf files_before, FilesOf files_after);

  // Returns this machine's device of the wanted model that can run the problem, or null if there is none.
  const ChosenDevice* device_like(const Descriptor& wanted, const Problem& problem);

  // Checks the change's unchecked configurations: those that fail move to its failures, and the rest are
  // dropped. If none failed and `racer` is not kNone, it then times both sides. The change's notes record
  // whatever could not be done.
  void complete(Change& change, Racer racer);

 private:
  CompareDevice& open(const ChosenDevice& device);
  void check_shipped(Change& change, const Problem& problem, CompareDevice& device);
  void time_both(Change& change, const Problem& problem, CompareDevice& device,
                 const std::vector<Config>& racers);

  const CompareOptions& options_;
  TimeLimits limits_;
  FilesOf files_before_;
  FilesOf files_after_;
  std::vector<ChosenDevice> named_;                         // by --device
  std::map<std::string, std::vector<ChosenDevice>> found_;  // by back end
  std::list<ChosenDevice> suited_;
  std::optional<CompareDevice> open_;
};

}  // namespace tunefarm::app

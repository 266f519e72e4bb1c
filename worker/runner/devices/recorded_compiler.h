#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "problem/recording/recording_set.h"
#include "worker/phases.h"

namespace tunefarm {

// Stands in for the compiler of a replay device. A configuration has one program for all sizes, and the first
// recording that holds it says how its compile went.
class RecordedCompiler {
 public:
  // `delay` is the share of a recorded compile for which it sleeps.
  RecordedCompiler(const RecordingSet& recordings, double delay);
  // Opens the compiler that has this target(). It reads a recording only once it needs it.
  RecordedCompiler(const std::string& target, double delay);

  // Returns the compile target, which lists the recordings' files in the order of their sizes.
  [[nodiscard]] std::string target() const;

  // Returns the recorded compile's time with its resources or its error. It first sleeps through the compile,
  // unless a runner that shares its cache of binaries has done so. Throws InputError if it cannot read a
  // file.
  Outcome compile(const Config& config, PhaseReporter& phases);

 private:
  struct Source {
    std::string path;
    std::shared_ptr<const Recording> recording;  // null until it is read
  };

  Outcome recorded_compile(const Config& config);
  void sleep_through(double compile_ms, PhaseReporter& phases) const;

  std::vector<Source> sources_;
  double delay_;
  std::set<std::string> built_;  // the keys of the programs that it knows to be built
};

}  // namespace tunefarm

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/reporter.h"
#include "app/store_options.h"
#include "db/catalogs.h"
#include "problem/recording/recording.h"

namespace tunefarm::app {

struct ImportOptions {
  std::vector<std::string> files;
  bool take_source = false;  // for bundles
  // These three apply to recordings, and `name` also to starting points.
  std::vector<std::string> sizes;
  std::optional<std::string> model;
  std::optional<std::string> name;
  StoreOptions store;
};

struct Imported {
  // One problem of a bundle.
  struct BundledProblem {
    std::string file;
    std::string problem;
    Merged merged;
  };
  struct RecordedTrials {
    std::string file;
    Recording::Header header;
    size_t trials;
    size_t failed;
    std::optional<Profile> best;
  };
  // A file of vLLM's or SGLang's.
  struct StartingPoints {
    std::string file;
    std::string problem;
    size_t batch_sizes;
  };

  std::vector<BundledProblem> bundled;
  std::vector<RecordedTrials> recorded;
  std::vector<StartingPoints> starting_points;
};

// Merges bundles, recordings and starting points into the store. Throws InputError, and stores nothing, if
// any file is bad.
Imported import_files(const ImportOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app

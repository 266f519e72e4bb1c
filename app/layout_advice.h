#pragma once

#include <string>
#include <vector>

#include "app/reporter.h"
#include "search/graph/shortlist.h"

namespace tunefarm::app {

struct AdviseOptions {
  std::string module;  // a file
  std::string device = "sim:tpu-v4";
  uint32_t proposals = 8;
  // These are places among the entry's arguments and results whose layouts must stay.
  std::vector<size_t> kept_arguments;
  std::vector<size_t> kept_results;
};

struct LayoutAdvice {
  std::string device;
  double baseline_seconds = 0;
  double compilers_saving = 0;  // in seconds
  std::vector<Proposal> proposals;
};

// Shortlists the layouts that a module's caller can ask XLA for. It needs no store and no worker, as it only
// asks a cost model. Throws InputError.
LayoutAdvice advise_on_layouts(const AdviseOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app

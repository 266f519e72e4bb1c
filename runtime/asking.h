#pragma once

#include <functional>
#include <string>

#include "choice/catalog.h"

namespace tunefarm::runtime {

// A question of a caller that builds and launches the kernel itself.
struct CallersQuestion {
  SourceHash source_hash;  // of the caller's kernel, which need not be the catalog's latest
  Descriptor device;
  Sizes sizes;
  std::function<bool(const std::string& answer_json)> accepts;
};

// Offers the fall-back chain's answers in order, until one is accepted. Throws Error if none is.
void offer_answers(const Catalog& catalog, const CallersQuestion& question);

}  // namespace tunefarm::runtime

#include "views/cut_short.h"

#include <fmt/format.h>

namespace tunefarm {

std::string cut_short_text(size_t trials) {
  return fmt::format(
      "CUT SHORT after {} trial{}, so the winner may be far from the best; tune with more --time or --budget",
      trials, trials == 1 ? "" : "s");
}

}  // namespace tunefarm

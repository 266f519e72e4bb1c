#pragma once

#include <string>

#include "app/layout_comparison.h"
#include "common/json_value.h"

namespace tunefarm {

// Returns text such as "1.25x", which is empty if there is no speed-up to state.
std::string format_speedup(std::optional<double> speedup);
// Returns the sentences that say what a modelled gain counts, and what only the compiler could save.
std::string remarks_on_gain(double baseline_seconds, double compilers_saving);

std::string layout_comparison_text(const app::LayoutComparison& comparison);
// Returns the patch for a run's JSON: the fields of a module, and the speed-up that its caller can get.
Json layout_comparison_json(const app::LayoutComparison& comparison);

}  // namespace tunefarm

#include "views/run_once.h"

#include <fmt/format.h>

#include "views/trial_json.h"

namespace tunefarm {

std::string single_run_text(const app::SingleRun& run) {
  const std::string subject = run.config.empty() ? "The kernel" : to_string(run.config);
  if (!run.outcome.ok())
    return fmt::format("{}: {}\n{}\n", subject, to_string(run.outcome.status), run.outcome.evidence);
  return fmt::format("{}: ok. {}\n", subject,
                     run.is_verified ? "Its outputs are right." : "Its outputs were NOT verified.");
}

Json single_run_json(const app::SingleRun& run) {
  Json object = compiled_variant_json(run.config, run.outcome);
  object["verified"] = run.is_verified && run.outcome.ok();
  return object;
}

}  // namespace tunefarm

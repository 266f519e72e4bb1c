#include "views/written_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/text.h"

namespace tunefarm {

std::string draft_text(const app::ProblemDraft& draft) {
  const std::string file = draft.file.string();
  const std::string quoted = file.find(' ') == std::string::npos ? file : dump(file);
  const std::string over = draft.parameters.empty()
                               ? ", which leaves no macro to choose"
                               : fmt::format(" over {}", fmt::join(draft.parameters, ", "));
  return printable(fmt::format("{} tunes {}{}.\nCheck each GUESS in it, then run: tunefarm tune {}\n", file,
                               draft.kernel, over, quoted));
}

Json draft_json(const app::ProblemDraft& draft) {
  return {{"file", draft.file},
          {"kernel", draft.kernel},
          {"parameters", draft.parameters},
          {"tried_on", draft.trial.device ? Json(*draft.trial.device) : Json()},
          {"trouble", draft.trial.trouble ? Json(*draft.trial.trouble) : Json()},
          {"corrected_counts", draft.corrected_counts},
          {"unsure_counts", draft.unsure_counts}};
}

std::string generated_text(const app::Generated& generated) { return generated.main_file.string() + "\n"; }

Json generated_json(const app::Generated& generated) {
  return {{"problem", generated.problem}, {"file", generated.main_file}, {"files", generated.files}};
}

std::string reproduced_text(const app::Reproduced& reproduced) { return reproduced.folder + "\n"; }

Json reproduced_json(const app::Reproduced& reproduced) {
  return {{"trial", reproduced.trial},
          {"status", to_string(reproduced.status)},
          {"config", json_of(reproduced.config)},
          {"folder", reproduced.folder}};
}

std::string report_text(const app::CampaignReport& report) { return printable(report.file) + "\n"; }

Json report_json(const app::CampaignReport& report) {
  return {{"campaign", report.campaign}, {"problem", report.problem}, {"file", report.file}};
}

}  // namespace tunefarm

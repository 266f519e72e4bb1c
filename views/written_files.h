#pragma once

#include <string>

#include "app/generate.h"
#include "app/init.h"
#include "app/report.h"
#include "app/reproduce.h"
#include "common/json_value.h"

// Says what `init`, `generate`, `reproduce` and `report` have written.
namespace tunefarm {

std::string draft_text(const app::ProblemDraft& draft);
Json draft_json(const app::ProblemDraft& draft);

std::string generated_text(const app::Generated& generated);
Json generated_json(const app::Generated& generated);

std::string reproduced_text(const app::Reproduced& reproduced);
Json reproduced_json(const app::Reproduced& reproduced);

std::string report_text(const app::CampaignReport& report);
Json report_json(const app::CampaignReport& report);

}  // namespace tunefarm

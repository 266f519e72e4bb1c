#include <fmt/core.h>

#include "cli/output_file.h"
#include "cli/sharing.h"
#include "common/text.h"
#include "dashboard/report_file.h"
#include "views/json.h"

namespace tunefarm::cli {

int run_report(const ReportFlags& flags) {
  const ReadAccess access(flags.store);
  const StoredCampaign campaign = campaign_called(access.store(), flags.campaign);
  const std::string page = dashboard::report_file_of(access.store(), campaign);
  if (flags.output == "-") {
    fmt::print("{}", page);
    return 0;
  }
  const std::string file = flags.output.empty() ? fmt::format("campaign-{}.html", campaign.id) : flags.output;
  write_output(file, page);
  if (flags.json) {
    print_json({{"campaign", campaign.id}, {"problem", campaign.problem}, {"file", file}});
  } else {
    fmt::print("{}\n", printable(file));
  }
  return 0;
}

}  // namespace tunefarm::cli

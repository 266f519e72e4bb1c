// The commands that share a result.
#include "app/output_file.h"
#include "cli/command_line.h"
#include "cli/shared_flags.h"
#include "common/text.h"
#include "dashboard/report_file.h"
#include "views/comparison.h"
#include "views/written_files.h"

namespace tunefarm::cli {
namespace {

int run_report(const app::ReportOptions& options, const Output& output) {
  const app::CampaignReport report =
      app::report_on_campaign(options, log_reporter(), dashboard::report_file_of);
  if (is_standard_output(options.output)) {
    print_text(report.page);
  } else {
    app::write_output(report.file, report.page);
    output.print(report, report_text, report_json);
  }
  return kExitOk;
}

void add_report(CommandLine& line) {
  auto& options = line.options<app::ReportOptions>();
  CLI::App& report =
      line.command("report", "Write a campaign's page as one HTML file",
                   "tunefarm report gemm --output gemm.html", line.action(run_report, options));
  report
      .add_option("CAMPAIGN", options.campaign,
                  "Its id or the beginning of that, or a problem's name for its latest")
      ->required();
  add_optional(report, "-o,--output", options.output, "Default: campaign-ID.html")->type_name("FILE");
  line.add_json(report);
  add_lab(report, options.store);
}

int run_compare(const app::CompareOptions& options, const Output& output) {
  const app::Comparison comparison = app::compare(options, log_reporter());
  if (comparison.has_nothing_in_common()) throw InputError(nothing_in_common_text(comparison));
  output.print(comparison, comparison_text, comparison_json);
  return comparison.worse() > 0 ? kExitFailed : kExitOk;
}

void add_compare(CommandLine& line) {
  auto& options = line.options<app::CompareOptions>();
  CLI::App& command = line.command(
      "compare", "Say what got faster, slower or broken; exit with 1 where anything got worse",
      "tunefarm compare released.json blur.toml --threshold 3", line.action(run_compare, options));
  command
      .add_option("A", options.before,
                  "Before: a campaign, a problem's name for its latest, or a bundle's file")
      ->required();
  command
      .add_option("B", options.after, "After: likewise, or a problem file, which is checked and timed now")
      ->required();
  command.add_option("--threshold", options.threshold_percent, "The least change that counts")
      ->type_name("PERCENT")
      ->transform([](const std::string& text) {
        return text.ends_with('%') ? text.substr(0, text.size() - 1) : text;
      })
      ->check([](const std::string& text) {
        return parse_number<double>(text).value_or(-1) >= 0 ? "" : "expected a number that is not negative";
      })
      ->capture_default_str();
  command.add_flag("--race", options.races, "Time A and B side by side now, as is done for a problem file");
  add_list(command, "--device", options.devices,
           "Where to check and time (default: this machine's of A's models)")
      ->type_name("DEVICE");
  command.add_option("--timeout", options.timeout, "Of one launch")->type_name("TIME")->capture_default_str();
  command.add_option("--compile-timeout", options.compile_timeout, "Of one compilation")
      ->type_name("TIME")
      ->capture_default_str();
  add_allow_commands(command, options.allows_commands);
  add_allow_mps(command, options.allows_mps);
  add_sandbox_flags(command, options.sandbox);
  line.add_json(command);
  add_lab(command, options.store);
}

}  // namespace

void add_sharing_commands(CommandLine& line) {
  add_report(line);
  add_compare(line);
}

}  // namespace tunefarm::cli

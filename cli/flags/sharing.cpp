// The flags of the commands that share a result.
#include "cli/sharing.h"

#include "cli/flags/command_line.h"
#include "common/text.h"

namespace tunefarm::cli {
namespace {

void add_report(CommandLine& line) {
  auto& flags = line.flags<ReportFlags>();
  CLI::App& report =
      line.command("report", "Write a campaign's page as one HTML file",
                   "tunefarm report gemm --output gemm.html", [&flags] { return run_report(flags); });
  report
      .add_option("CAMPAIGN", flags.campaign,
                  "Its id or the beginning of that, or a problem's name for its latest")
      ->required();
  report.add_option("-o,--output", flags.output, "Default: campaign-ID.html")->type_name("FILE");
  add_json(report, flags.json);
  add_lab(report, flags.store);
}

void add_compare(CommandLine& line) {
  auto& flags = line.flags<CompareFlags>();
  CLI::App& command = line.command(
      "compare", "Say what got faster, slower or broken; exit with 1 where anything got worse",
      "tunefarm compare released.json blur.toml --threshold 3", [&flags] { return run_compare(flags); });
  command
      .add_option("A", flags.before,
                  "Before: a campaign, a problem's name for its latest, or a bundle's file")
      ->required();
  command.add_option("B", flags.after, "After: likewise, or a problem file, which is checked and timed now")
      ->required();
  command.add_option("--threshold", flags.threshold_percent, "The least change that counts")
      ->type_name("PERCENT")
      ->transform([](const std::string& text) {
        return text.ends_with('%') ? text.substr(0, text.size() - 1) : text;
      })
      ->check([](const std::string& text) {
        return parse_number<double>(text).value_or(-1) >= 0 ? "" : "expected a number that is not negative";
      })
      ->capture_default_str();
  command.add_flag("--race", flags.races, "Time A and B side by side now, as is done for a problem file");
  add_list(command, "--device", flags.devices,
           "Where to check and time (default: this machine's of A's models)")
      ->type_name("DEVICE");
  command.add_option("--timeout", flags.timeout, "Of one launch")->type_name("TIME")->capture_default_str();
  command.add_option("--compile-timeout", flags.compile_timeout, "Of one compilation")
      ->type_name("TIME")
      ->capture_default_str();
  add_allow_commands(command, flags.allows_commands);
  add_json(command, flags.json);
  add_lab(command, flags.store);
}

}  // namespace

void add_sharing_commands(CommandLine& line) {
  add_report(line);
  add_compare(line);
}

}  // namespace tunefarm::cli

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <fstream>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/table.h"
#include "common/gzip.h"
#include "common/text.h"
#include "db/exchange.h"
#include "worker/discovery.h"

namespace tunefarm::cli {
namespace {

std::string format_named_by(const ExportFlags& flags) {
  const std::vector<std::string> formats{"kernel-tuner", "t4", "csv"};
  std::string format = lower_case(flags.format);
  std::ranges::replace(format, '_', '-');
  if (format.empty() && lower_case(flags.output).ends_with(".csv")) return "csv";
  if (format.empty()) throw InputError(Place{"--format"}, "give kernel-tuner, t4 or csv");
  if (std::ranges::count(formats, format) == 0) {
    throw InputError(Place{"--format"}, unknown_name("format", format, formats));
  }
  return format;
}

const Recording& the_only_one(const std::vector<Recording>& recordings) {
  if (recordings.size() == 1) return recordings[0];
  std::vector<Row> rows{{"--model", "--backend", "--size", "trials"}};
  for (const Recording& each : recordings) {
    rows.push_back({each.header.device.model, each.header.device.backend, to_string(each.header.sizes),
                    std::to_string(each.size())});
  }
  throw InputError(
      "this format holds one device at one size; choose among these, or with --device or --campaign:\n" +
      format_table(rows, 2));
}

}  // namespace

int run_export(const ExportFlags& flags) {
  const std::string format = format_named_by(flags);
  TrialQuery query{flags.name, flags.campaign, "", flags.model, flags.backend, parse_one_size(flags.sizes)};
  if (!flags.device.empty()) {
    query.device_class =
        choose_devices({flags.device}, std::exchange(query.model, ""))[0].descriptor.device_class();
  }
  const std::vector<Recording> recordings = select_trials(ReadAccess(flags.store).store(), query);

  std::string text = format == "csv"
                         ? trials_csv(recordings)
                         : (format == "t4" ? t4_results : kernel_tuner_cache)(the_only_one(recordings));
  if (flags.output.empty() || flags.output == "-") {
    fmt::print("{}", text);
    return 0;
  }
  std::ofstream file(flags.output, std::ios::binary);
  file << (flags.output.ends_with(".gz") ? gzip(text) : text);
  file.close();
  if (!file) throw_errno("cannot write " + flags.output);
  for (const Recording& each : recordings) {
    spdlog::info("{}", printable(fmt::format("wrote {} trials on {} at {}", each.size(),
                                             each.header.device.label(), to_string(each.header.sizes))));
  }
  return 0;
}

}  // namespace tunefarm::cli

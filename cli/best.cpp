#include <fmt/chrono.h>
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/json.h"
#include "cli/table.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/lookup.h"
#include "worker/discovery.h"

namespace tunefarm::cli {
namespace {

ProfileQuery query_of(const BestFlags& flags) {
  ProfileQuery query{flags.name,
                     {},
                     flags.device.empty() && !(flags.vendor + flags.model).empty(),
                     parse_one_size(flags.sizes)};
  const std::string name = lower_case(flags.name);
  if (name.ends_with(".toml") || name.ends_with(".json") || name.ends_with(".gz")) {
    const Problem problem = load_problem(ProblemFiles::on_disk(flags.name));
    query.name = problem.name;
    query.source.emplace().set_source_hash(problem.source.hash);
    *query.source->mutable_main_size() = to_wire(problem.main_size);
  }
  if (!query.is_described) {
    query.device =
        choose_devices({flags.device.empty() ? "opencl" : flags.device}, flags.model)[0].descriptor;
  } else {
    query.device = flags.vendor.empty() ? identify_by_name(flags.model)
                                        : Descriptor{flags.vendor, flags.type, flags.generation, flags.model};
  }
  return query;
}

std::string verification_of(const Profile& profile) {
  if (profile.device.is_replay()) return "no: replayed from a recording";
  if (profile.device.backend == kImportBackend) {
    return profile.verified ? "where it was tuned; imported" : "unknown: imported";
  }
  std::vector<std::string> checked;
  for (const Sizes& sizes : profile.checked_sizes) checked.push_back(to_string(sizes));
  return profile.verified ? fmt::format("{}", fmt::join(checked, "; ")) : "NO: tuned with --no-verify";
}

void print_profile(const Profile& profile) {
  std::string speed = format_milliseconds(profile.timing.time_ms);
  if (profile.is_finished) speed += fmt::format(" ({})", format_interval(profile.timing));
  if (profile.flops) speed += fmt::format(", {} GFLOP/s", format_rate(profile.flops, profile.timing.time_ms));
  if (profile.bytes) speed += fmt::format(", {} GB/s", format_rate(profile.bytes, profile.timing.time_ms));
  fmt::print(
      "{}", format_table(
                {{"problem", profile.name + (profile.sizes.empty() ? "" : " at " + to_string(profile.sizes))},
                 {"device", profile.device.label()},
                 {"match", profile.is_finished
                               ? "exact"
                               : "exact, but UNFINISHED: the best so far, which has not passed the finals"},
                 {"config", to_string(profile.config)},
                 {"time", speed},
                 {"verified", verification_of(profile)},
                 {"tuned", fmt::format("{:%F %R} UTC, campaign {}", fmt::gmtime(profile.finished_at),
                                       profile.campaign)}}));
}

}  // namespace

int run_best(const BestFlags& flags) {
  const ProfileQuery query = query_of(flags);
  const Profile profile = exact_profile(ReadAccess(flags.store).store(), query);
  if (!flags.json) {
    print_profile(profile);
    return 0;
  }
  Json answer = json_of(profile.config, profile.timing, profile.flops, profile.bytes);
  Json checked = Json::array();
  for (const Sizes& sizes : profile.checked_sizes) checked.push_back(json_of(sizes));
  answer.update({{"match", "exact"},
                 {"finished", profile.is_finished},
                 {"problem", profile.name},
                 {"size", json_of(profile.sizes)},
                 {"device", json_of(profile.device)},
                 {"verified", profile.verified},
                 {"checked_sizes", checked},
                 {"source_hash", profile.source_hash},
                 {"campaign", profile.campaign},
                 {"finished_at", profile.finished_at}});
  print_json(answer);
  return 0;
}

}  // namespace tunefarm::cli

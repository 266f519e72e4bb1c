#include <fmt/chrono.h>
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "cli/json.h"
#include "cli/table.h"
#include "common/text.h"
#include "db/lookup.h"
#include "worker/discovery.h"

namespace tunefarm::cli {
namespace {

ProfileQuery query_of(const BestFlags& flags) {
  ProfileQuery query{flags.name, {}, !flags.vendor.empty(), parse_one_size(flags.sizes)};
  if (lower_case(flags.name).ends_with(".toml"))
    query.name = load_problem(ProblemFiles::on_disk(flags.name)).name;
  query.device = query.is_described
                     ? Descriptor{flags.vendor, flags.type, flags.generation, flags.model, "", "", {}}
                     : Inventory::take().choose(flags.device.empty() ? "opencl" : flags.device).descriptor;
  return query;
}

void print_profile(const Profile& profile) {
  std::vector<std::string> checked;
  for (const Sizes& sizes : profile.checked_sizes) checked.push_back(to_string(sizes));
  std::string speed =
      fmt::format("{} ({})", format_milliseconds(profile.timing.time_ms), format_interval(profile.timing));
  if (profile.flops) speed += fmt::format(", {} GFLOP/s", format_rate(profile.flops, profile.timing.time_ms));
  if (profile.bytes) speed += fmt::format(", {} GB/s", format_rate(profile.bytes, profile.timing.time_ms));
  fmt::print(
      "{}", format_table(
                {{"problem", profile.name + (profile.sizes.empty() ? "" : " at " + to_string(profile.sizes))},
                 {"device", profile.device.label()},
                 {"match", "exact"},
                 {"config", to_string(profile.config)},
                 {"time", speed},
                 {"verified", profile.verified ? fmt::format("{}", fmt::join(checked, "; "))
                                               : "NO: tuned with --no-verify"},
                 {"tuned", fmt::format("{:%F %R} UTC, campaign {}", fmt::gmtime(profile.finished_at),
                                       profile.campaign)}}));
}

}  // namespace

int run_best(const BestFlags& flags) {
  const ProfileQuery query = query_of(flags);
  const StoreAccess access(flags.store);
  RedisStore store(access.address());
  const Profile profile = exact_profile(store, query);
  if (!flags.json) {
    print_profile(profile);
    return 0;
  }
  Json answer = json_of(profile.config, profile.timing, profile.flops, profile.bytes);
  Json checked = Json::array();
  for (const Sizes& sizes : profile.checked_sizes) checked.push_back(json_of(sizes));
  answer.update({{"match", "exact"},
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

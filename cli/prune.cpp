#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <cmath>

#include "cli/flag_values.h"
#include "cli/upkeep.h"
#include "common/text.h"
#include "coordinator/client.h"
#include "coordinator/keyring.h"
#include "db/offline_store.h"
#include "db/pruning.h"
#include "db/redis_store.h"
#include "db/server_program.h"
#include "views/json.h"
#include "views/table.h"

namespace tunefarm::cli {
namespace {

// Asks the active coordinator which campaigns a `tune` is running, because the store cannot tell a running
// `tune` from a stopped one. Throws if a `tune` itself is the coordinator.
std::set<std::string> campaigns_being_tuned(const StoreFlags& flags, const RedisAddress& address) {
  constexpr double kPatienceSeconds = 8;
  RedisStore store(address);
  const std::optional<wire::Contact> active = active_coordinator(address);
  if (!active) return {};
  if (active->address().empty()) throw std::runtime_error("the store is being restored");
  if (!active->is_service())
    throw std::runtime_error(
        fmt::format("a `tune` on {} is using the store; prune when it has ended", active->host()));

  Invitation invitation{{active->address()},
                        active->public_key(),
                        Keyring(flags.data_folder()).enrol(wire::Member::SUBMITTER, store)};
  if (const auto tcp = TcpAddress::parse(active->address());
      tcp && !tcp->is_loopback() && active->host() == host_name())
    invitation.addresses.push_back(TcpAddress{"127.0.0.1", tcp->port}.text());
  wire::ToCoordinator request;
  request.mutable_status();
  wire::FromCoordinator reply;
  try {
    reply = Client([&] { return std::optional(invitation); }).ask(request, kPatienceSeconds);
  } catch (const StoreError& error) {
    if (!active_coordinator(address)) return {};
    throw std::runtime_error(fmt::format("the coordinator on {} must say which campaigns are open, but {}",
                                         active->host(), error.what()));
  }

  std::set<std::string> open;
  for (const wire::Progress& campaign : reply.status().campaigns()) {
    if (!campaign.has_order()) open.insert(campaign.campaign());
  }
  return open;
}

bool has_room_to_rewrite(const std::filesystem::path& data_dir) {
  return PrivateServer::has_room(data_dir) &&
         std::filesystem::space(server_folder_in(data_dir)).available > 2 * bytes_on_disk(data_dir);
}

std::optional<Pruned> prune_without_server(OfflineStore& store, const PruneOptions& options) {
  for (const std::string& warning : store.files().warnings()) spdlog::warn("{}", warning);
  std::optional<Pruned> pruned = prune_store(store.address(), options);
  if (!store.files().parts.empty()) store.save();
  return pruned;
}

// Prunes once. Returns nothing if the store has changed meanwhile. A private store's files are rewritten, to
// free the disk space.
std::optional<Pruned> try_to_prune(const StoreFlags& flags, PruneOptions options) {
  const std::filesystem::path data_dir = flags.is_private() ? flags.data_folder() : "";
  const bool rewrites = flags.is_private() && !options.is_dry_run;
  if (const auto idle = rewrites ? OfflineStore::open(data_dir, OfflineStore::Damage::kRefuse) : nullptr)
    return prune_without_server(*idle, options);

  // Use a running server however full its disk is, as only it knows which coordinator is the leader.
  const bool is_live = rewrites || (flags.is_private() && PrivateServer::is_running(data_dir));
  const StoreAccess access(flags, is_live ? StoreAccess::Use::kWrite : StoreAccess::Use::kRead);
  options.open = campaigns_being_tuned(flags, access.address());
  if (rewrites && !has_room_to_rewrite(data_dir))
    return prune_without_server(
        *OfflineStore::open(data_dir, OfflineStore::Damage::kRefuse, /*stops_server=*/true), options);
  std::optional<Pruned> pruned = prune_store(access.address(), options);
  if (pruned && rewrites && !rewrite_files(access.address()))
    spdlog::warn("the server could not write its files anew, so they keep their size; prune again");
  return pruned;
}

Json campaigns_json(const std::vector<Pruned::Campaign>& campaigns) {
  Json all = Json::array();
  for (const Pruned::Campaign& each : campaigns) {
    all.push_back({{"campaign", each.id},
                   {"problem", each.name},
                   {"last_active", each.last_active},
                   {"runs", each.runs},
                   {"log_entries", each.log_entries}});
  }
  return all;
}

void show_pruned(const Pruned& pruned, const PruneFlags& flags) {
  for (const Pruned::Campaign& each : pruned.still_open)
    spdlog::warn("campaign {} of {} is open, and stays", each.id, printable(each.name));
  if (flags.json) {
    return print_json({{"dry_run", flags.dry_run},
                       {"campaigns", campaigns_json(pruned.campaigns)},
                       {"open", campaigns_json(pruned.still_open)},
                       {"outcomes", pruned.outcomes},
                       {"problems", pruned.problems},
                       {"files", pruned.files},
                       {"kept_log_entries", pruned.kept_entries}});
  }
  std::vector<Row> rows{{"campaign", "problem", "last active", "runs", "log entries"}};
  for (const Pruned::Campaign& each : pruned.campaigns) {
    rows.push_back({each.id, each.name, each.last_active > 0 ? format_moment(each.last_active) : "never",
                    std::to_string(each.runs), std::to_string(each.log_entries)});
  }
  if (!pruned.campaigns.empty()) fmt::print("{}\n", format_table(rows));
  fmt::print(
      "{} {} campaigns, {} outcomes, {} problems and {} files; {} log entries stay for answers and warm "
      "starts\n",
      flags.dry_run ? "would remove" : "removed", pruned.campaigns.size(), pruned.outcomes, pruned.problems,
      pruned.files, pruned.kept_entries);
}

}  // namespace

int run_prune(const PruneFlags& flags) {
  constexpr int kMaxTries = 5;
  if (flags.older_than.empty() && flags.campaigns.empty())
    throw InputError("say what to prune: --older-than TIME, such as 90d, or --campaign ID");
  PruneOptions options{.campaigns = flags.campaigns, .is_dry_run = flags.dry_run};
  if (!flags.older_than.empty()) {
    // A bare number means seconds in other flags, but here a user would usually mean days.
    if (parse_number<double>(flags.older_than))
      throw InputError(Place{"--older-than"}, fmt::format("give a unit, such as {}d", flags.older_than));
    if (lower_case(flags.older_than).ends_with('m'))
      throw InputError(Place{"--older-than"},
                       "'m' could be minutes or months; write min, or days such as 90d");
    const double now = static_cast<double>(unix_microseconds()) / 1e6;
    options.idle_since =
        static_cast<int64_t>(std::ceil(now - parse_seconds(flags.older_than, "--older-than")));
  }

  for (int tries = 1; tries <= kMaxTries; ++tries) {
    try {
      if (const std::optional<Pruned> pruned = try_to_prune(flags.store, options)) {
        show_pruned(*pruned, flags);
        return !flags.campaigns.empty() && !pruned->still_open.empty() ? 1 : 0;
      }
    } catch (const StoreUnusable&) {
      throw;
    } catch (const StoreError&) {
      // A private server ends when its disk fills up, and the next try does without one.
      if (tries == kMaxTries || !flags.store.is_private()) throw;
    }
  }
  throw std::runtime_error("new runs keep beginning while the store is read; nothing was removed. Try later");
}

}  // namespace tunefarm::cli

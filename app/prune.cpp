#include "app/prune.h"

#include <fmt/format.h>

#include <cmath>

#include "app/client.h"
#include "app/option_values.h"
#include "app/store_access.h"
#include "common/text.h"
#include "coordinator/keyring.h"
#include "db/offline_store.h"
#include "db/server_program.h"

namespace tunefarm::app {
namespace {

// Asks the active coordinator which campaigns a `tune` is running, because the store cannot tell a running
// `tune` from a stopped one. Throws if a `tune` itself is the coordinator.
std::set<std::string> campaigns_being_tuned(const StoreOptions& options, const RedisAddress& address,
                                            const Reporter& reporter) {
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
                        Keyring(options.data_folder()).enrol(wire::Member::SUBMITTER, store)};
  if (const auto tcp = TcpAddress::parse(active->address());
      tcp && !tcp->is_loopback() && active->host() == host_name())
    invitation.addresses.push_back(TcpAddress{"127.0.0.1", tcp->port}.text());
  wire::ToCoordinator request;
  request.mutable_status();
  wire::FromCoordinator reply;
  try {
    reply = Client([&] { return std::optional(invitation); }, reporter).ask(request, kPatienceSeconds);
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

std::optional<Pruned> prune_without_server(OfflineStore& store, const PruneOptions& criteria,
                                           const Reporter& reporter) {
  for (const std::string& warning : store.files().warnings()) reporter.warn(warning);
  std::optional<Pruned> pruned = prune_store(store.address(), criteria);
  if (!store.files().parts.empty()) store.save();
  return pruned;
}

// Prunes once. Returns nothing if the store has changed meanwhile. A private store's files are rewritten, to
// free the disk space.
std::optional<Pruned> try_to_prune(const StoreOptions& options, PruneOptions criteria,
                                   const Reporter& reporter) {
  const std::filesystem::path data_dir = options.is_private() ? options.data_folder() : "";
  const bool rewrites = options.is_private() && !criteria.is_dry_run;
  if (const auto idle = rewrites ? OfflineStore::open(data_dir, OfflineStore::Damage::kRefuse) : nullptr)
    return prune_without_server(*idle, criteria, reporter);

  // Use a running server however full its disk is, as only it knows which coordinator is the leader.
  const bool is_live = rewrites || (options.is_private() && PrivateServer::is_running(data_dir));
  const StoreAccess access(options, reporter, is_live ? StoreAccess::Use::kWrite : StoreAccess::Use::kRead);
  criteria.open = campaigns_being_tuned(options, access.address(), reporter);
  if (rewrites && !has_room_to_rewrite(data_dir))
    return prune_without_server(
        *OfflineStore::open(data_dir, OfflineStore::Damage::kRefuse, /*stops_server=*/true), criteria,
        reporter);
  std::optional<Pruned> pruned = prune_store(access.address(), criteria);
  if (pruned && rewrites && !rewrite_files(access.address()))
    reporter.warn("the server could not write its files anew, so they keep their size; prune again");
  return pruned;
}

// Returns the Unix time that lies as far back as --older-than says.
int64_t moment_before(const std::string& age) {
  // A bare number means seconds in other options, but here a user would usually mean days.
  if (parse_number<double>(age))
    throw InputError(Place{"--older-than"}, fmt::format("give a unit, such as {}d", age));
  if (lower_case(age).ends_with('m'))
    throw InputError(Place{"--older-than"}, "'m' could be minutes or months; write min, or days such as 90d");
  const double now = static_cast<double>(unix_microseconds()) / 1e6;
  return static_cast<int64_t>(std::ceil(now - parse_seconds(age, "--older-than")));
}

}  // namespace

PruneResult prune(const PruneCommandOptions& options, const Reporter& reporter) {
  constexpr int kMaxTries = 5;
  if (!options.older_than && options.campaigns.empty())
    throw InputError("say what to prune: --older-than TIME, such as 90d, or --campaign ID");
  PruneOptions criteria{.campaigns = options.campaigns, .is_dry_run = options.dry_run};
  if (options.older_than) criteria.idle_since = moment_before(*options.older_than);

  for (int tries = 1; tries <= kMaxTries; ++tries) {
    try {
      if (const std::optional<Pruned> pruned = try_to_prune(options.store, criteria, reporter)) {
        for (const Pruned::Campaign& each : pruned->still_open)
          reporter.warn(fmt::format("campaign {} of {} is open, and stays", each.id, printable(each.name)));
        return {.pruned = *pruned,
                .is_dry_run = options.dry_run,
                .kept_named_campaign = !options.campaigns.empty() && !pruned->still_open.empty()};
      }
    } catch (const StoreUnusable&) {
      throw;
    } catch (const StoreError&) {
      // A private server ends when its disk fills up, and the next try does without one.
      if (tries == kMaxTries || !options.store.is_private()) throw;
    }
  }
  throw std::runtime_error("new runs keep beginning while the store is read; nothing was removed. Try later");
}

}  // namespace tunefarm::app

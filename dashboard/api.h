#pragma once

#include <list>
#include <map>
#include <mutex>

#include "coordinator/client.h"
#include "dashboard/digest.h"
#include "db/redis_address.h"
#include "db/redis_store.h"

namespace tunefarm::dashboard {

class NotFound : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The read-only JSON of docs/dashboard.md. Any thread may call it. Methods throw NotFound, InputError for a
// bad query, and StoreError.
class Api {
 public:
  using Query = std::multimap<std::string, std::string>;

  Api(RedisAddress store, Connection::Source coordinator)
      : address_(std::move(store)), client_(std::move(coordinator)) {}

  // `path` follows /api/v1/.
  Json get(const std::string& path, const Query& query);
  // The active coordinator's, at most a second old.
  std::shared_ptr<const wire::FromCoordinator::Status> status();

 private:
  Json workers(const Query& query);
  Json campaigns(const Query& query);
  Json campaign(const std::string& id);
  Json of_run(const std::vector<std::string_view>& path, const Query& query);
  const Digest& digest_of(StoreReader& store, const std::string& campaign, const std::string& run);
  const Catalog& wrong_results_for(StoreReader& store, const Digest& digest);
  // Null where the coordinator does not list it.
  Json live_state_of(const std::string& campaign);

  RedisAddress address_;

  std::mutex status_mutex_;  // guards the next three
  Client client_;
  std::shared_ptr<const wire::FromCoordinator::Status> status_;
  double status_at_ = 0;

  std::mutex digests_mutex_;  // guards the rest
  Catalog catalog_;           // of the campaign that was last asked for
  std::pair<std::string, uint64_t> catalog_version_;
  std::list<Digest> digests_;  // the latest first
};

}  // namespace tunefarm::dashboard

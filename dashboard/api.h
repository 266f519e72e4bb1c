#pragma once

#include <list>
#include <map>
#include <mutex>

#include "app/client.h"
#include "dashboard/digest.h"
#include "db/redis_address.h"
#include "db/redis_store.h"

namespace tunefarm::dashboard {

// Thrown for a route or record that does not exist. The server answers it with HTTP 404.
class NotFound : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The read-only JSON API that docs/dashboard.md describes. It is thread-safe. Methods throw NotFound,
// StoreError, or InputError for a bad query.
class Api {
 public:
  using Query = std::multimap<std::string, std::string>;

  Api(RedisAddress store, Connection::Source coordinator, Reporter reporter)
      : address_(std::move(store)), client_(std::move(coordinator), std::move(reporter)) {}

  // Answers a GET request. `path` is the part of the URL's path after /api/v1/.
  Json get(const std::string& path, const Query& query);
  // Returns the active coordinator's status, which is cached for a second. Throws StoreError if no
  // coordinator answers.
  std::shared_ptr<const wire::FromCoordinator::Status> status();

 private:
  Json workers(const Query& query);
  Json campaigns(const Query& query);
  Json campaign(const std::string& id);
  Json of_run(const std::vector<std::string_view>& path, const Query& query);
  const Digest& digest_of(StoreReader& store, const std::string& campaign, const std::string& run);
  const Catalog& wrong_results_for(StoreReader& store, const Digest& digest);
  // Returns the coordinator's view of the campaign, or null if the coordinator does not list it.
  Json live_state_of(const std::string& campaign);

  RedisAddress address_;

  std::mutex status_mutex_;  // guards the next three
  Client client_;
  std::shared_ptr<const wire::FromCoordinator::Status> status_;
  double status_at_ = 0;

  std::mutex digests_mutex_;  // guards the rest
  Catalog catalog_;           // of the campaign that was last asked for
  std::pair<std::string, uint64_t> catalog_version_;
  std::list<Digest> digests_;  // an LRU cache, the most recently used first
};

}  // namespace tunefarm::dashboard

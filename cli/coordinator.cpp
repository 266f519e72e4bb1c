#include <spdlog/spdlog.h>

#include <thread>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "coordinator/keyring.h"
#include "coordinator/service.h"

namespace tunefarm::cli {
namespace {

constexpr auto kCoordinatorTick = std::chrono::milliseconds(50);

// Points the folder's other commands at this coordinator's store: at once, as a script may run them right
// away, but for good only if the coordinator starts.
class StoreChoice {
 public:
  explicit StoreChoice(const StoreFlags& flags)
      : path_(flags.remembered_url_path()), earlier_(flags.remembered_url()) {
    if (!flags.redis_url.empty()) RedisAddress::parse(flags.redis_url);
    if (flags.redis_url.empty() && !earlier_.empty()) {
      spdlog::warn("the last coordinator of this data folder had --redis; this one has the private store");
    }
    remember(flags.redis_url);
  }
  StoreChoice(const StoreChoice&) = delete;
  StoreChoice& operator=(const StoreChoice&) = delete;
  ~StoreChoice() {
    try {
      if (!is_kept_) remember(earlier_);
    } catch (const std::system_error& error) {
      spdlog::warn("{}", error.what());
    }
  }

  void keep() { is_kept_ = true; }

 private:
  void remember(const std::string& url) const {
    if (url.empty()) {
      std::filesystem::remove(path_);
    } else {
      std::filesystem::create_directories(path_.parent_path());
      replace_file(path_, url + "\n");
    }
  }

  std::filesystem::path path_;
  std::string earlier_;
  bool is_kept_ = false;
};

// Redis may start later than we do; a wrong password or schema will not mend by itself.
std::optional<KeyPair> wait_for_keys(const StoreAccess& access, const Keyring& keyring) {
  for (std::string logged; stop_signal() == 0; std::this_thread::sleep_for(4 * kCoordinatorTick)) {
    try {
      RedisStore store(access.address());
      const KeyPair keys = keyring.coordinator_keys(store);
      warn_unless_durable(access);
      return keys;
    } catch (const StoreError& error) {
      const std::string what = error.what();
      for (const char* lasting : {"AUTH", "WRONGPASS", "NOPERM", "has schema", "does not start."}) {
        if (what.find(lasting) != std::string::npos) throw;
      }
      if (std::exchange(logged, what) != what) spdlog::warn("{}; waiting for it", what);
    }
  }
  return std::nullopt;
}

}  // namespace

int run_coordinator(const CoordinatorFlags& flags) {
  Service::Options options{
      .listen = parse_address(flags.listen.empty() ? kDefaultAddress : flags.listen, "--listen"),
      .is_service = true};
  if (!flags.advertise.empty()) options.advertise = parse_address(flags.advertise, "--advertise");
  const Keyring keyring(flags.store.data_folder());
  catch_stop_signals();
  raise_file_limit();
  StoreChoice choice(flags.store);
  const StoreAccess access(flags.store);
  options.store = access.address();
  const std::optional<KeyPair> keys = wait_for_keys(access, keyring);
  if (!keys) return 0;
  options.prepare_store = [&](RedisStore& store, const Service& service) {
    store.coordinator_secret(keys->secret_key);  // which a store that lost its data lacks
    for (const wire::Member::Role role : {wire::Member::WORKER, wire::Member::SUBMITTER}) {
      try {
        keyring.invitation(role, store, service.local_address()).write(keyring.invitation_path(role));
      } catch (const std::system_error& error) {
        spdlog::debug("{}", error.what());  // a full disk, of which the store will tell
      }
    }
  };

  std::optional<Service> service;
  try {
    service.emplace(options, *keys);
  } catch (const std::system_error& error) {
    if (!flags.listen.empty() || error.code() != std::errc::address_in_use) throw;
    spdlog::warn("{}; taking another port", error.what());
    options.listen = {options.listen.host, "*"};
    service.emplace(options, *keys);
  }
  choice.keep();
  for (; stop_signal() == 0; std::this_thread::sleep_for(kCoordinatorTick))
    static_cast<void>(service->active());
  return 0;
}

}  // namespace tunefarm::cli

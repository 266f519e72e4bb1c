#include <spdlog/spdlog.h>

#include <thread>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "coordinator/keyring.h"
#include "coordinator/service.h"

namespace tunefarm::cli {
namespace {

constexpr auto kCoordinatorTick = std::chrono::milliseconds(50);

void remember_store(const StoreFlags& flags) {
  if (flags.redis_url.empty()) {
    std::filesystem::remove(flags.remembered_url_path());
    return;
  }
  RedisAddress::parse(flags.redis_url);
  std::filesystem::create_directories(flags.remembered_url_path().parent_path());
  replace_file(flags.remembered_url_path(), flags.redis_url + "\n");
}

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
  options.prepare_store = [&keyring](RedisStore& store, const Service& service) {
    for (const wire::Member::Role role : {wire::Member::WORKER, wire::Member::SUBMITTER}) {
      try {
        keyring.invitation(role, store, service.local_address()).write(keyring.invitation_path(role));
      } catch (const std::system_error& error) {
        spdlog::debug("{}", error.what());  // a full disk, of which the store will tell
      }
    }
  };
  catch_stop_signals();
  raise_file_limit();
  remember_store(flags.store);
  const StoreAccess access(flags.store);
  options.store = access.address();
  const std::optional<KeyPair> keys = wait_for_keys(access, keyring);
  if (!keys) return 0;

  std::optional<Service> service;
  try {
    service.emplace(options, *keys);
  } catch (const std::system_error& error) {
    if (!flags.listen.empty() || error.code() != std::errc::address_in_use) throw;
    spdlog::warn("{}; taking another port", error.what());
    options.listen = {options.listen.host, "*"};
    service.emplace(options, *keys);
  }
  for (; stop_signal() == 0; std::this_thread::sleep_for(kCoordinatorTick))
    static_cast<void>(service->active());
  return 0;
}

}  // namespace tunefarm::cli

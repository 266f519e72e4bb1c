#include "app/coordinator.h"

#include <fmt/format.h>

#include <thread>

#include "app/option_values.h"
#include "app/store_access.h"
#include "common/text.h"
#include "coordinator/keyring.h"
#include "coordinator/service.h"
#include "problem/files.h"

namespace tunefarm::app {
namespace {

constexpr auto kCoordinatorTick = std::chrono::milliseconds(50);

// Points the data folder's other commands at this coordinator's store. It does so at once, as a script may
// run them right away, and undoes it on destruction unless keep() says that the coordinator has started.
class StoreChoice {
 public:
  StoreChoice(const StoreOptions& options, const Reporter& reporter)
      : reporter_(reporter), keyring_(options.data_folder()), earlier_(keyring_.redis_url()) {
    if (options.redis_url) {
      RedisAddress::parse(*options.redis_url);
    } else if (earlier_) {
      reporter_.warn("the last coordinator of this data folder had --redis; this one has the private store");
    }
    keyring_.set_redis_url(options.redis_url);
  }
  StoreChoice(const StoreChoice&) = delete;
  StoreChoice& operator=(const StoreChoice&) = delete;
  ~StoreChoice() {
    try {
      if (!is_kept_) keyring_.set_redis_url(earlier_);
    } catch (const std::system_error& error) {
      reporter_.warn(error.what());
    }
  }

  void keep() { is_kept_ = true; }

 private:
  const Reporter& reporter_;
  Keyring keyring_;
  std::optional<std::string> earlier_;
  bool is_kept_ = false;
};

// Waits for the store, which may start later than we do, and returns the coordinator's keys. Returns nothing
// on a stop signal. Throws for errors that waiting cannot fix, such as a wrong password or schema.
std::optional<KeyPair> wait_for_keys(const StoreAccess& access, const Keyring& keyring,
                                     const Reporter& reporter) {
  for (std::string logged; !received_stop_signal(); std::this_thread::sleep_for(4 * kCoordinatorTick)) {
    try {
      RedisStore store(access.address());
      const KeyPair keys = keyring.coordinator_keys(store);
      warn_unless_durable(access, reporter);
      return keys;
    } catch (const StoreUnusable&) {
      throw;
    } catch (const StoreError& error) {
      const std::string what = error.what();
      for (const char* lasting : {"AUTH", "WRONGPASS", "NOPERM", "has schema", "does not start."}) {
        if (what.find(lasting) != std::string::npos) throw;
      }
      if (std::exchange(logged, what) != what) reporter.warn(fmt::format("{}; waiting for it", what));
    }
  }
  return std::nullopt;
}

std::string read_token(const std::string& file) {
  constexpr size_t kMinBytes = 16;
  constexpr size_t kMaxBytes = 256;
  ProblemFiles files = ProblemFiles::on_disk(file);
  std::string_view token = *files.get(files.main(), Place{"--http-token-file"}, kMaxTextFileBytes).contents;
  token = trimmed(read_text(token, Place{file}));
  if (token.size() < kMinBytes || token.size() > kMaxBytes ||
      !std::ranges::all_of(token, [](unsigned char c) { return std::isgraph(c) != 0 && c != '%'; })) {
    throw InputError(Place{file}, fmt::format("a token is one word of {} to {} ASCII characters, without %",
                                              kMinBytes, kMaxBytes));
  }
  return std::string(token);
}

// Parses the value of --http. A bare port listens on loopback.
TcpAddress parse_http_address(const std::string& given) {
  std::string text = given;
  if (text.find(':') == std::string::npos || text.starts_with(':'))
    text = "127.0.0.1:" + text.substr(text.find(':') + 1);
  const std::optional<TcpAddress> address =
      TcpAddress::parse(text.substr(text.starts_with("http://") ? 7 : 0));
  if (!address) throw InputError(Place{"--http"}, fmt::format("expected HOST:PORT or PORT, not '{}'", given));
  return *address;
}

// Returns the dashboard's settings, except for how to reach the store and the coordinator. Any address but
// loopback requires a token.
DashboardSettings dashboard_settings(const CoordinatorOptions& options, const Keyring& keyring,
                                     const Reporter& reporter) {
  DashboardSettings settings{.listen = parse_http_address(options.http_address.value_or("7412"))};
  for (const std::string& name : options.http_hosts) settings.host_names.push_back(lower_case(name));
  if (!options.http_token_file && settings.listen.is_loopback()) return settings;

  const std::string file =
      options.http_token_file ? *options.http_token_file : keyring.http_token_file().string();
  settings.token = read_token(file);
  reporter.info(fmt::format("the dashboard's user is tunefarm, and its password is the token in {}", file));
  return settings;
}

// Leaves invitations in the data folder, by which this machine's workers and commands find the coordinator.
void leave_invitations(const Keyring& keyring, RedisStore& store, const Service& service,
                       const Reporter& reporter) {
  for (const wire::Member::Role role : {wire::Member::WORKER, wire::Member::SUBMITTER}) {
    try {
      keyring.prepare_for_coordinator();
      keyring.leave_invitation(role, keyring.invitation(role, store, service.local_address()));
    } catch (const std::system_error& error) {
      reporter.debug(error.what());  // a full disk, which the store will report
    }
  }
}

// Starts the service. If the default port is taken, it takes any other.
std::unique_ptr<Service> start_service(Service::Options settings, const KeyPair& keys, bool has_default_port,
                                       const Reporter& reporter) {
  try {
    return std::make_unique<Service>(settings, keys);
  } catch (const std::system_error& error) {
    if (!has_default_port || error.code() != std::errc::address_in_use) throw;
    reporter.warn(fmt::format("{}; taking another port", error.what()));
    settings.listen = {settings.listen.host, "*"};
    return std::make_unique<Service>(settings, keys);
  }
}

}  // namespace

void serve_as_coordinator(const CoordinatorOptions& options, const Reporter& reporter,
                          const DashboardStarter& start_dashboard) {
  Service::Options settings{.listen = parse_address(options.listen.value_or(kDefaultAddress), "--listen"),
                            .is_service = true};
  if (options.advertise) settings.advertise = parse_address(*options.advertise, "--advertise");
  const Keyring keyring(options.store.data_folder());
  std::optional<DashboardSettings> pages;
  if (options.serves_dashboard) pages = dashboard_settings(options, keyring, reporter);
  catch_stop_signals();
  raise_file_limit();

  StoreChoice choice(options.store, reporter);
  const StoreAccess access(options.store, reporter);
  const std::optional<KeyPair> keys = wait_for_keys(access, keyring, reporter);
  if (!keys) return;
  settings.store = access.address();
  settings.prepare_store = [&](RedisStore& store, const Service& service) {
    store.coordinator_secret(keys->secret_key);  // restores it if the store has lost its data
    leave_invitations(keyring, store, service, reporter);
  };

  // The dashboard starts first, so that a failure to bind its port deposes no running coordinator.
  std::shared_ptr<void> dashboard;
  if (pages) {
    pages->store = access.address();
    pages->coordinator =
        find_coordinator({.data_dir = options.store.data_dir}, wire::Member::SUBMITTER, reporter);
    dashboard = start_dashboard(*pages);
  }
  const std::unique_ptr<Service> service = start_service(settings, *keys, !options.listen, reporter);
  choice.keep();

  // Asking for the active coordinator throws if the service has failed.
  for (; !received_stop_signal(); std::this_thread::sleep_for(kCoordinatorTick))
    static_cast<void>(service->active());
}

}  // namespace tunefarm::app

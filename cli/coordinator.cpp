#include <spdlog/spdlog.h>

#include <thread>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "common/text.h"
#include "coordinator/keyring.h"
#include "coordinator/service.h"
#include "dashboard/server.h"

namespace tunefarm::cli {
namespace {

constexpr auto kCoordinatorTick = std::chrono::milliseconds(50);

// Points the data folder's other commands at this coordinator's store. It does so at once, as a script may
// run them right away, and undoes it on destruction unless keep() says that the coordinator has started.
class StoreChoice {
 public:
  explicit StoreChoice(const StoreFlags& flags)
      : keyring_(flags.data_folder()), earlier_(keyring_.redis_url()) {
    if (!flags.redis_url.empty()) RedisAddress::parse(flags.redis_url);
    if (flags.redis_url.empty() && !earlier_.empty()) {
      spdlog::warn("the last coordinator of this data folder had --redis; this one has the private store");
    }
    keyring_.set_redis_url(flags.redis_url);
  }
  StoreChoice(const StoreChoice&) = delete;
  StoreChoice& operator=(const StoreChoice&) = delete;
  ~StoreChoice() {
    try {
      if (!is_kept_) keyring_.set_redis_url(earlier_);
    } catch (const std::system_error& error) {
      spdlog::warn("{}", error.what());
    }
  }

  void keep() { is_kept_ = true; }

 private:
  Keyring keyring_;
  std::string earlier_;
  bool is_kept_ = false;
};

// Waits for the store, which may start later than we do, and returns the coordinator's keys. Returns nothing
// on a stop signal. Throws for errors that waiting cannot fix, such as a wrong password or schema.
std::optional<KeyPair> wait_for_keys(const StoreAccess& access, const Keyring& keyring) {
  for (std::string logged; stop_signal() == 0; std::this_thread::sleep_for(4 * kCoordinatorTick)) {
    try {
      RedisStore store(access.address());
      const KeyPair keys = keyring.coordinator_keys(store);
      warn_unless_durable(access);
      return keys;
    } catch (const StoreUnusable&) {
      throw;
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

std::string read_token(const std::string& file) {
  constexpr size_t kMinBytes = 16;
  constexpr size_t kMaxBytes = 256;
  ProblemFiles files = ProblemFiles::on_disk(file);
  std::string_view token = *files.get(files.main(), Place{"--http-token-file"}, kMaxTextFileBytes).contents;
  token = trimmed(without_byte_order_mark(token));
  if (token.size() < kMinBytes || token.size() > kMaxBytes ||
      !std::ranges::all_of(token, [](unsigned char c) { return std::isgraph(c) != 0 && c != '%'; })) {
    throw InputError(Place{file}, fmt::format("a token is one word of {} to {} ASCII characters, without %",
                                              kMinBytes, kMaxBytes));
  }
  return std::string(token);
}

// Returns the dashboard's options, except for how to reach the store and the coordinator. A bare port listens
// on loopback; any other address requires a token.
dashboard::Server::Options dashboard_options(const CoordinatorFlags& flags, const Keyring& keyring) {
  std::string text = flags.http.value().empty() ? "7412" : flags.http.value();
  if (text.find(':') == std::string::npos || text.starts_with(':'))
    text = "127.0.0.1:" + text.substr(text.find(':') + 1);
  const std::optional<TcpAddress> address =
      TcpAddress::parse(text.substr(text.starts_with("http://") ? 7 : 0));
  if (!address)
    throw InputError(Place{"--http"},
                     fmt::format("expected HOST:PORT or PORT, not '{}'", flags.http.value()));

  dashboard::Server::Options options{.listen = *address};
  for (const std::string& name : flags.http_hosts) options.host_names.push_back(lower_case(name));
  const bool is_for_others = !address->is_loopback();
  if (flags.http_token_file.empty() && !is_for_others) return options;
  const std::string file =
      flags.http_token_file.empty() ? keyring.http_token_file().string() : flags.http_token_file;
  options.token = read_token(file);
  spdlog::info("the dashboard's user is tunefarm, and its password is the token in {}", file);
  return options;
}

}  // namespace

int run_coordinator(const CoordinatorFlags& flags) {
  Service::Options options{
      .listen = parse_address(flags.listen.empty() ? kDefaultAddress : flags.listen, "--listen"),
      .is_service = true};
  if (!flags.advertise.empty()) options.advertise = parse_address(flags.advertise, "--advertise");
  const Keyring keyring(flags.store.data_folder());
  std::optional<dashboard::Server::Options> pages;
  if (flags.http) pages = dashboard_options(flags, keyring);

  catch_stop_signals();
  raise_file_limit();
  StoreChoice choice(flags.store);
  const StoreAccess access(flags.store);
  options.store = access.address();
  const std::optional<KeyPair> keys = wait_for_keys(access, keyring);
  if (!keys) return 0;

  options.prepare_store = [&](RedisStore& store, const Service& service) {
    store.coordinator_secret(keys->secret_key);  // restores it if the store has lost its data
    for (const wire::Member::Role role : {wire::Member::WORKER, wire::Member::SUBMITTER}) {
      try {
        keyring.prepare_for_coordinator();
        keyring.leave_invitation(role, keyring.invitation(role, store, service.local_address()));
      } catch (const std::system_error& error) {
        spdlog::debug("{}", error.what());  // a full disk, which the store will report
      }
    }
  };

  // The dashboard starts first, so that a failure to bind its port deposes no running coordinator.
  std::optional<dashboard::Server> dashboard;
  if (pages) {
    pages->store = access.address();
    pages->coordinator = find_coordinator({.data_dir = flags.store.data_dir}, wire::Member::SUBMITTER);
    spdlog::info("the dashboard is at {}", dashboard.emplace(*pages).url());
  }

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

#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>

#include <thread>

#include "common/hash.h"
#include "common/json_value.h"
#include "common/system.h"
#include "db/private_server.h"
#include "tests/support/problems.h"

namespace tunefarm::test {

using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// Waits for something that must come about; the limit only keeps a failure from hanging.
template <class Condition>
bool eventually(const Condition& condition) {
  for (const double deadline = steady_seconds() + 120; steady_seconds() < deadline;) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

// Skips the test where the machine lacks what it needs. In CI that is a failure.
#define TUNEFARM_REQUIRE(condition, lack)                        \
  if (!(condition)) {                                            \
    if (std::getenv("TUNEFARM_CI") != nullptr) FAIL() << (lack); \
    GTEST_SKIP() << (lack);                                      \
  }

struct Ending {
  int code;  // the exit code, or minus the signal
  std::string out;
  std::string err;

  [[nodiscard]] Json json() const {
    if (out.empty()) throw std::runtime_error("no output; exit code " + std::to_string(code) + ": " + err);
    return Json::parse(out);
  }
  [[nodiscard]] Json result() const { return json().at("results").at(0); }
  // Returns the results without the parts that say how many trials came from the store.
  [[nodiscard]] Json findings() const {
    Json results = json().at("results");
    for (Json& result : results) {
      result.erase("stored_trials");
      result.erase("report");
    }
    return results;
  }
};

// A run of the real binary.
class Command {
 public:
  static inline std::string program = TUNEFARM_BINARY;

  explicit Command(const Words& words, int errors = -1, const std::optional<Account>& account = std::nullopt)
      : out_(name_ + ".out", O_WRONLY | O_CREAT),
        err_(name_ + ".err", O_WRONLY | O_CREAT),
        child_({.program = program,
                .arguments = Words{"tunefarm"} + words,
                .output = out_.fd(),
                .errors = errors < 0 ? err_.fd() : errors,
                .account = account}) {}

  Child& process() { return child_; }

  // So far.
  [[nodiscard]] std::string out() const { return read_file(name_ + ".out", 1 << 28); }
  [[nodiscard]] std::string err() const { return read_file(name_ + ".err", 1 << 28); }

  Ending finish() {
    const int status = child_.wait_for_end();
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), out(), err()};
  }

 private:
  std::string name_ = random_token();
  File out_;
  File err_;
  Child child_;
};

// A free loopback port. No other test is given it while this lives, but a server may listen on it.
class Port {
 public:
  Port() {
    const int reuse = 1;
    setsockopt(holder_.fd(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
    socklen_t length = sizeof address_;
    auto* generic = reinterpret_cast<sockaddr*>(&address_);
    if (bind(holder_.fd(), generic, length) != 0 || getsockname(holder_.fd(), generic, &length) != 0) {
      throw_errno("bind");
    }
  }

  [[nodiscard]] std::string number() const { return std::to_string(ntohs(address_.sin_port)); }
  [[nodiscard]] std::string url(const std::string& scheme) const {
    return scheme + "://127.0.0.1:" + number();
  }
  [[nodiscard]] bool is_open() const {
    return connect(File(socket(AF_INET, SOCK_STREAM, 0)).fd(), reinterpret_cast<const sockaddr*>(&address_),
                   sizeof address_) == 0;
  }

 private:
  File holder_{socket(AF_INET, SOCK_STREAM, 0)};
  sockaddr_in address_{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
};

// A Redis server of the user's own.
class OutsideRedis {
 public:
  explicit OutsideRedis(Words settings) : settings_(std::move(settings)) { start(); }

  void start() {
    server_.emplace(ChildOptions{"redis-server",
                                 Words{"redis-server"} + settings_ +
                                     Words{"--bind", "127.0.0.1", "--port", port.number(), "--save", ""}});
    EXPECT_TRUE(eventually([&] { return port.is_open(); }));
  }
  void kill() { server_.reset(); }
  [[nodiscard]] Words flags() const { return {"--redis", port.url("redis")}; }
  Redis::Reply ask(const std::vector<std::string_view>& command) const {  // NOLINT(modernize-use-nodiscard)
    return Redis(RedisAddress::parse(port.url("redis"))).run(command);
  }

  const Port port;

 private:
  Words settings_;
  std::optional<Child> server_;
};

// A made-up kernel of 12 x 12 x 2 configurations, a third of them left out. It is fastest at a=7, b=3, c=1.
inline std::string made_up_cache(const std::string& device) {
  Json cache{{"device_name", device},
             {"kernel_name", "toy"},
             {"problem_size", {64, 32}},
             {"tune_params_keys", {"a", "b", "c"}}};
  for (int number = 0; number < 288; ++number) {
    const int a = number / 24;
    const int b = number / 2 % 12;
    if ((a + b) % 3 == 2) continue;
    const uint64_t noise = Hasher().add(device).add_integer(number).seed() % 100;
    const double time = 2 + std::abs(a - 7) + std::abs(b - 3) - number % 2 + static_cast<double>(noise) / 200;
    cache["cache"][std::to_string(number)] = {{"a", a},
                                              {"b", b},
                                              {"c", number % 2},
                                              {"time", b == 11 ? Json("RuntimeFailedConfig") : Json(time)},
                                              {"compile_time", noise * 10}};
  }
  return dump(cache, 0);
}

// Each test works in an empty folder of its own, with the scale problem in it, and its own data and locks.
class Sandbox : public testing::Test {
 protected:
  Sandbox()
      : root_(std::filesystem::canonical(std::filesystem::temp_directory_path()) /
              ("tunefarm test " + random_token())) {
    std::filesystem::create_directory(root_);
    std::filesystem::current_path(root_);
    setenv("XDG_DATA_HOME", root_.c_str(), 1);
    setenv("TUNEFARM_LOCK_DIR", root_.c_str(), 1);
    unsetenv("TUNEFARM_REDIS");
    unsetenv("TUNEFARM_INVITATION");
    std::signal(SIGPIPE, SIG_IGN);
    write(scale_files());
  }

  ~Sandbox() override {
    EXPECT_TRUE(eventually([&] { return processes().empty(); })) << "a process was left behind";
    std::filesystem::current_path("/");
    std::filesystem::remove_all(root_);
  }

  static void write(const Files& files) {
    for (const auto& [path, contents] : files) replace_file(path, contents);
  }

  static void edit(const std::string& path, const std::string& from, const std::string& to) {
    replace_file(path, replaced(read_file(path, 1 << 20), from, to));
  }

  static Ending run(const Words& words) { return Command(words).finish(); }
  static Words tune_scale() {
    return {"tune", "scale.toml", "--device", "opencl", "--strategy", "exhaustive", "--json"};
  }

  // The command lines of the living processes, other than this one, that work in the folder.
  [[nodiscard]] std::map<pid_t, std::string> processes() const {
    std::map<pid_t, std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const pid_t pid = std::atoi(entry.path().filename().c_str());
      std::error_code gone;
      if (pid == 0 || pid == getpid() ||
          !std::filesystem::read_symlink(entry.path() / "cwd", gone).string().starts_with(root_.string())) {
        continue;
      }
      try {
        std::string line = read_file(entry.path() / "cmdline", 4096);
        std::ranges::replace(line, '\0', ' ');
        found[pid] = line;
      } catch (const std::system_error&) {
        continue;  // it has just ended
      }
    }
    return found;
  }

  // Every stored outcome, by its key.
  [[nodiscard]] std::map<std::string, std::string> stored_outcomes() const {
    const PrivateServer server(root_ / "tunefarm", TUNEFARM_BINARY);
    const Redis::Reply reply = Redis(server.address()).run({"HGETALL", "tunefarm:outcomes"});
    std::map<std::string, std::string> outcomes;
    for (size_t i = 0; i < reply.items.size(); i += 2) {
      outcomes[reply.items[i].text] = reply.items[i + 1].text;
    }
    return outcomes;
  }

  std::filesystem::path root_;
};

inline std::vector<Json> column(const Json& result, const std::string& pointer) {
  std::vector<Json> values;
  for (const Json& trial : result.at("trials")) {
    values.push_back(trial.value(Json::json_pointer(pointer), Json()));
  }
  return values;
}

}  // namespace tunefarm::test

#include "worker/runner/measure/calling_back.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/json_value.h"
#include "common/system.h"
#include "problem/callbacks.h"

namespace tunefarm {
namespace {

constexpr const char* kSocketVariable = "TUNEFARM_CALLBACKS";

[[noreturn]] void refuse_callbacks(const std::string& cause) {
  throw InputError(Place{"[callbacks]"}, cause);
}

// One question and its reply, over a connection of their own.
class CallbackExchange {
 public:
  explicit CallbackExchange(const Json& question) : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const char* path = std::getenv(kSocketVariable);
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path == nullptr || std::strlen(path) >= sizeof address.sun_path) {
      refuse_callbacks(
          "this problem calls functions of the script that made it, and this worker cannot reach that "
          "script; run the script again, without a lab or a sandbox");
    }
    std::memcpy(address.sun_path, path, std::strlen(path));
    if (connect(socket_.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) lose();
    send_all(dump(question) + "\n");
  }

  void send_all(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t sent = TEMP_FAILURE_RETRY(send(socket_.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
      if (sent < 0) lose();
      bytes.remove_prefix(static_cast<size_t>(sent));
    }
  }

  // Waits for the reply. Anything but a whole object is an error, so that silence never passes a variant.
  Json reply() {
    std::string line;
    while (!line.ends_with('\n')) {
      std::array<char, 4096> block{};
      const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.fd(), block.data(), block.size()));
      if (count <= 0) lose();
      line.append(block.data(), static_cast<size_t>(count));
    }
    Json parsed = parse_json(line, Place{"the callbacks' reply"});
    if (!member(parsed, "error").is_null()) refuse_callbacks(text_member(parsed, "error"));
    return parsed;
  }

 private:
  [[noreturn]] static void lose() { refuse_callbacks("the script whose functions it calls does not answer"); }

  File socket_;
};

}  // namespace

void show_outputs(const Callbacks& callbacks, const Config& config, Workload& workload) {
  Json lengths = Json::object();
  for (const size_t index : callbacks.shown) {
    const BoundArgument& argument = workload.buffers().at(index).argument();
    lengths[argument.spec->name] = argument.bytes();
  }
  CallbackExchange exchange(
      {{"ask", "outputs"}, {"config", json_of(config)}, {"buffers", std::move(lengths)}});
  for (const size_t index : callbacks.shown) {
    const GuardedBuffer& buffer = workload.buffers().at(index);
    exchange.send_all(data::Elements(buffer.contents()).first(buffer.argument().bytes()));
  }

  const Json reply = exchange.reply();
  if (member(reply, "wrong").is_string())
    throw VariantFailure(Status::kWrongResult, text_member(reply, "wrong"));
  if (member(reply, "passes") != true) refuse_callbacks("the reply has neither 'passes' nor 'wrong'");
}

double ask_for_score(const Observations& observations) {
  CallbackExchange exchange({{"ask", "score"},
                             {"config", json_of(observations.config)},
                             {"time_ms", observations.timing.time_ms},
                             {"samples_ms", observations.timing.samples_ms},
                             {"metrics", observations.metrics},
                             {"resources", json_of(observations.resources)},
                             {"conditions", json_of(observations.conditions)}});
  const Json reply = exchange.reply();
  if (member(reply, "wrong").is_string())
    throw VariantFailure(Status::kLaunchError, text_member(reply, "wrong"));
  if (!member(reply, kScore).is_number()) refuse_callbacks("the reply has no 'score'");
  return reply.at(kScore);
}

}  // namespace tunefarm

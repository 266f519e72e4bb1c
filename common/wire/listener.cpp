#include "common/wire/listener.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <spdlog/spdlog.h>

#include <array>

#include "common/system.h"
#include "common/wire/sockets.h"

namespace tunefarm {
namespace {

// Resolves a host name to an IPv4 address, as ZeroMQ binds only to numeric addresses and interfaces. Returns
// anything else unchanged.
std::string numeric_host(const std::string& host) {
  const addrinfo wanted{.ai_family = AF_INET};
  addrinfo* found = nullptr;
  if (host == "*" || host.starts_with('[') || getaddrinfo(host.c_str(), nullptr, &wanted, &found) != 0)
    return host;
  std::array<char, INET_ADDRSTRLEN> text{};
  inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_addr, text.data(),
            text.size());
  freeaddrinfo(found);
  return text.data();
}

}  // namespace

struct Listener::Sockets {
  zmq::context_t context;
  zmq::socket_t door = open_socket(context, zmq::socket_type::rep);
  zmq::socket_t router = open_socket(context, zmq::socket_type::router, 200);
  Authenticator authenticator;
  TcpAddress address;
  double warned_at = 0;

  // Answers one ZAP (ZeroMQ RFC 27) authentication request, or returns false if none is waiting. CURVE alone
  // admits anyone who knows our public key, so this applies the key list. It gives the peer's key as the user
  // id, which then comes with each message of that connection.
  bool answer_the_door() {
    constexpr size_t kKeyBytes = 32;
    const Frames request = receive_frames(door);
    if (request.empty()) return false;
    std::array<char, kKeyCharacters + 1> key{};
    Admission admission = Admission::kUnlisted;
    if (request.size() == 7 && request[5].to_string_view() == "CURVE" && request[6].size() == kKeyBytes) {
      zmq_z85_encode(key.data(), request[6].data<uint8_t>(), kKeyBytes);
      admission = authenticator(key.data());
    }
    if (admission == Admission::kUnlisted && steady_seconds() - warned_at > 1) {
      spdlog::warn("turned away a connection from {}: its key is not listed", request[3].to_string_view());
      warned_at = steady_seconds();
    }

    // These are ZAP's status codes in the order of Admission: success, failure and temporary error.
    constexpr std::array<std::string_view, 3> kCodes{"200", "400", "300"};
    for (const std::string_view frame : std::initializer_list<std::string_view>{
             "1.0", request[1].to_string_view(), kCodes.at(static_cast<size_t>(admission)), "", key.data()}) {
      send_frame(door, frame, true);
    }
    send_frame(door, "", false);
    return true;
  }
};

Listener::Listener(const TcpAddress& address, const KeyPair& keys, Authenticator authenticator)
    : sockets_(std::make_unique<Sockets>()) {
  sockets_->authenticator = std::move(authenticator);
  sockets_->door.bind("inproc://zeromq.zap.01");
  zmq::socket_t& router = sockets_->router;
  router.set(zmq::sockopt::curve_server, true);
  router.set(zmq::sockopt::curve_secretkey, keys.secret_key);
  router.set(zmq::sockopt::router_mandatory, true);
  router.set(zmq::sockopt::router_handover, true);
  router.set(zmq::sockopt::backlog, SOMAXCONN);
  router.set(zmq::sockopt::ipv6, address.host.starts_with('['));
  if (zmq_bind(router.handle(), TcpAddress{numeric_host(address.host), address.port}.text().c_str()) != 0) {
    throw_errno("cannot listen at " + address.text());
  }
  const std::string bound = router.get(zmq::sockopt::last_endpoint);
  sockets_->address = {address.host, bound.substr(bound.rfind(':') + 1)};
}

Listener::~Listener() = default;

const TcpAddress& Listener::address() const { return sockets_->address; }

std::vector<Listener::Message> Listener::receive(double seconds) {
  constexpr size_t kMaxMessages = 1024;
  constexpr size_t kMaxBytes = size_t{16} << 20;
  constexpr int kMaxKnocks = 64;
  std::array<zmq_pollitem_t, 2> items{
      {{sockets_->door.handle(), 0, ZMQ_POLLIN, 0}, {sockets_->router.handle(), 0, ZMQ_POLLIN, 0}}};
  wait_for(items, seconds);
  for (int knocks = 0; items[0].revents != 0 && knocks < kMaxKnocks && sockets_->answer_the_door();) ++knocks;

  std::vector<Message> messages;
  for (size_t bytes = 0; messages.size() < kMaxMessages && bytes < kMaxBytes;) {
    Frames frames = receive_frames(sockets_->router);
    if (frames.size() < 2) break;
    bytes += frames[1].size();
    // Skip what a replaced connection left behind: it arrives under a name that ZeroMQ made up, and would
    // seem to come from another peer.
    const char* chosen_name = zmq_msg_gets(frames[1].handle(), "Identity");
    if (chosen_name != nullptr && *chosen_name != '\0' && frames[0].to_string_view().starts_with('\0'))
      continue;
    // A message of several parts is passed on as an empty one, which the core refuses.
    messages.push_back(
        {frames[1].gets("User-Id") + frames[0].to_string(), frames.size() == 2 ? frames[1].to_string() : ""});
  }
  return messages;
}

void Listener::send(const std::string& peer, const wire::FromCoordinator& message) {
  if (send_frame(sockets_->router, std::string_view(peer).substr(kKeyCharacters), true)) {
    send_frame(sockets_->router, message.SerializeAsString(), false);
  }
}

bool Listener::has_hung_up(const std::string& peer) {
  if (!send_frame(sockets_->router, std::string_view(peer).substr(kKeyCharacters), true))
    return errno == EHOSTUNREACH;
  send_frame(sockets_->router, "", false);
  return false;
}

}  // namespace tunefarm

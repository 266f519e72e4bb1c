#include "common/wire/transport.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <array>
#include <cmath>
#include <span>
#include <zmq.hpp>

#include "common/system.h"

namespace tunefarm {
namespace {

using Frames = std::vector<zmq::message_t>;

constexpr size_t kKeyBytes = 32;

zmq::socket_t open_socket(zmq::context_t& context, zmq::socket_type type, int linger_ms = 0) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, linger_ms);
  socket.set(zmq::sockopt::maxmsgsize, static_cast<int64_t>(kMostMessageBytes));
  return socket;
}

// Through the C interface, where a signal, a full queue and an unknown peer are results and not exceptions.
bool send_frame(zmq::socket_t& socket, std::string_view frame, bool more) {
  return TEMP_FAILURE_RETRY(zmq_send(socket.handle(), frame.data(), frame.size(),
                                     ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0))) >= 0;
}

// Empty where no message is waiting.
Frames receive_frames(zmq::socket_t& socket) {
  Frames frames;
  do {
    zmq::message_t frame;
    if (TEMP_FAILURE_RETRY(zmq_msg_recv(frame.handle(), socket.handle(), ZMQ_DONTWAIT)) < 0) break;
    frames.push_back(std::move(frame));
  } while (frames.back().more());
  return frames;
}

void wait_for(std::span<zmq_pollitem_t> items, double seconds) {
  const auto milliseconds = static_cast<long>(std::ceil(std::max(seconds, 0.0) * 1000));
  if (zmq_poll(items.data(), static_cast<int>(items.size()), milliseconds) < 0 && errno != EINTR) {
    throw_errno("cannot wait for messages");
  }
}

bool parse(const zmq::message_t& frame, google::protobuf::MessageLite& message) {
  return message.ParseFromArray(frame.data(), static_cast<int>(frame.size()));
}

}  // namespace

struct Listener::Sockets {
  zmq::context_t context;
  zmq::socket_t doorkeeper = open_socket(context, zmq::socket_type::rep);
  zmq::socket_t router = open_socket(context, zmq::socket_type::router, 200);
  KeyList key_list;
  std::string address;

  // CURVE alone admits anyone who knows our public key; this ZAP handler (RFC 27) applies the key list. The
  // user id that it gives, the role and the key, comes with each message of that connection.
  void answer_the_door() {
    const Frames request = receive_frames(doorkeeper);
    if (request.empty()) return;
    std::array<char, kKeyCharacters + 1> key{};
    std::optional<wire::Member::Role> role;
    if (request.size() == 7 && request[5].to_string_view() == "CURVE" && request[6].size() == kKeyBytes) {
      zmq_z85_encode(key.data(), request[6].data<uint8_t>(), kKeyBytes);
      role = key_list(key.data());
    }
    if (!role) {
      spdlog::warn("turned away a connection from {}: its key is not listed", request[3].to_string_view());
    }
    const std::string user = role ? fmt::format("{}{}", static_cast<int>(*role), key.data()) : "";
    for (const std::string_view frame :
         std::initializer_list<std::string_view>{"1.0", request[1].to_string_view(), role ? "200" : "400",
                                                 role ? "OK" : "key not listed", user}) {
      send_frame(doorkeeper, frame, true);
    }
    send_frame(doorkeeper, "", false);
  }
};

Listener::Listener(const std::string& address, const KeyPair& keys, KeyList key_list)
    : sockets_(std::make_unique<Sockets>()) {
  sockets_->key_list = std::move(key_list);
  sockets_->doorkeeper.bind("inproc://zeromq.zap.01");
  zmq::socket_t& router = sockets_->router;
  router.set(zmq::sockopt::curve_server, true);
  router.set(zmq::sockopt::curve_secretkey, keys.secret_key);
  router.set(zmq::sockopt::router_mandatory, true);
  router.set(zmq::sockopt::router_handover, true);
  router.bind(address);
  sockets_->address = router.get(zmq::sockopt::last_endpoint);
}

Listener::~Listener() = default;

const std::string& Listener::address() const { return sockets_->address; }

std::optional<Listener::Message> Listener::receive(double seconds) {
  std::array<zmq_pollitem_t, 2> items{
      {{sockets_->doorkeeper.handle(), 0, ZMQ_POLLIN, 0}, {sockets_->router.handle(), 0, ZMQ_POLLIN, 0}}};
  wait_for(items, seconds);
  if (items[0].revents != 0) sockets_->answer_the_door();
  Frames frames = receive_frames(sockets_->router);
  if (frames.size() < 2) return std::nullopt;

  const std::string user = frames[1].gets("User-Id");
  Message message{user.substr(1) + frames[0].to_string(), static_cast<wire::Member::Role>(user[0] - '0'), {}};
  wire::FromCoordinator refusal;
  if (frames.size() != 2 || !parse(frames[1], message.body)) {
    refusal.set_refusal("the message is malformed");
  } else if (message.body.protocol() != kProtocolVersion) {
    refusal.set_refusal(
        fmt::format("the coordinator speaks protocol {}, not {}", kProtocolVersion, message.body.protocol()));
  } else {
    return message;
  }
  send(message.peer, refusal);
  return std::nullopt;
}

void Listener::send(const std::string& peer, const wire::FromCoordinator& message) {
  if (send_frame(sockets_->router, std::string_view(peer).substr(kKeyCharacters), true)) {
    send_frame(sockets_->router, message.SerializeAsString(), false);
  }
}

struct Connection::Sockets {
  zmq::context_t context;
  zmq::socket_t dealer = open_socket(context, zmq::socket_type::dealer, 200);
  zmq::socket_t monitor = open_socket(context, zmq::socket_type::pair);
  bool turned_away = false;
};

Connection::Connection(const Invitation& invitation) : sockets_(std::make_unique<Sockets>()) {
  zmq::socket_t& dealer = sockets_->dealer;
  dealer.set(zmq::sockopt::routing_id, random_token());
  dealer.set(zmq::sockopt::immediate, true);
  dealer.set(zmq::sockopt::curve_serverkey, invitation.coordinator_key);
  dealer.set(zmq::sockopt::curve_publickey, invitation.own.public_key);
  dealer.set(zmq::sockopt::curve_secretkey, invitation.own.secret_key);
  zmq_socket_monitor(dealer.handle(), "inproc://refusals", ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
  sockets_->monitor.connect("inproc://refusals");
  dealer.connect(invitation.address);
}

Connection::~Connection() { zmq_socket_monitor(sockets_->dealer.handle(), nullptr, 0); }

bool Connection::send(wire::ToCoordinator message) {
  message.set_protocol(kProtocolVersion);
  if (message.ByteSizeLong() > kMostMessageBytes) {
    throw InputError(fmt::format("a message passes the limit of {} MiB", kMostMessageBytes >> 20));
  }
  return send_frame(sockets_->dealer, message.SerializeAsString(), false);
}

std::optional<wire::FromCoordinator> Connection::receive(double seconds, int other_fd) {
  std::array<zmq_pollitem_t, 2> items{
      {{sockets_->dealer.handle(), 0, ZMQ_POLLIN, 0}, {nullptr, other_fd, ZMQ_POLLIN, 0}}};
  wait_for(std::span(items).first(other_fd < 0 ? 1 : 2), seconds);
  const Frames frames = receive_frames(sockets_->dealer);
  wire::FromCoordinator message;
  if (frames.size() != 1 || !parse(frames[0], message)) return std::nullopt;
  return message;
}

bool Connection::turned_away() {
  while (!receive_frames(sockets_->monitor).empty()) sockets_->turned_away = true;
  return sockets_->turned_away;
}

}  // namespace tunefarm

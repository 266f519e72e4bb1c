#include "common/wire/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>

#include "common/system.h"
#include "common/wire/protocol.h"
#include "common/wire/sockets.h"

namespace tunefarm {
namespace {

constexpr double kRedialSeconds = 0.1;
constexpr double kStandbySeconds = 0.3;
constexpr size_t kMaxAddresses = 32;

// Returns the ZeroMQ context that all connections of a process share. The last connection to be destroyed
// waits for their goodbyes to be sent.
std::shared_ptr<zmq::context_t> shared_context() {
  static std::mutex mutex;
  static std::weak_ptr<zmq::context_t> shared;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<zmq::context_t> context = shared.lock();
  if (!context) shared = context = std::make_shared<zmq::context_t>(1, 1 << 15);
  return context;
}

}  // namespace

// A DEALER socket to one coordinator at a time, with a monitor socket that reports handshakes and
// disconnections. It dials the known addresses in rounds, and moves on when one of its two deadlines passes.
class Connection::Link {
 public:
  explicit Link(Source source) : source_(std::move(source)) { dial_next(); }
  ~Link() {
    if (dealer_) zmq_socket_monitor(dealer_.handle(), nullptr, 0);
  }

  bool can_send() {
    int events = 0;
    size_t size = sizeof events;
    return dealer_ && zmq_getsockopt(dealer_.handle(), ZMQ_EVENTS, &events, &size) == 0 &&
           (events & ZMQ_POLLOUT) != 0;
  }

  bool send(const std::string& bytes, double patience_s) {
    if (!dealer_ || !send_frame(dealer_, bytes, false)) return false;
    note_handshake();  // the monitor may report it later, which must not make this message seem lost
    if (std::isinf(give_up_at_) || patience_s > kPatienceSeconds) give_up_at_ = steady_seconds() + patience_s;
    return true;
  }

  std::optional<wire::FromCoordinator> receive(double seconds, std::initializer_list<int> others) {
    std::vector<zmq_pollitem_t> items;
    if (dealer_) items = {{dealer_.handle(), 0, ZMQ_POLLIN, 0}, {monitor_.handle(), 0, ZMQ_POLLIN, 0}};
    for (const int fd : others) {
      if (fd >= 0) items.push_back({nullptr, fd, ZMQ_POLLIN, 0});
    }
    wait_for(items,
             std::clamp(std::min(give_up_at_, leave_at_) - steady_seconds(), 0.0, std::max(seconds, 0.0)));
    if (dealer_ && items[0].revents != 0) return take(receive_frames(dealer_));
    if (dealer_ && items[1].revents != 0) {
      follow_events();
    } else if (steady_seconds() >= std::min(give_up_at_, leave_at_)) {
      if (std::isinf(leave_at_)) blame("does not answer");
      dial_next();
    }
    return std::nullopt;
  }

  void start_anew() {
    identity_ = random_token();
    dial_next(true);
  }

  uint64_t links = 0;
  std::string address;
  std::optional<std::string> trouble;

 private:
  // Sets `trouble`, unless a coordinator has recently explained what is wrong with its store, which says
  // more.
  void blame(const std::string& what) {
    if (steady_seconds() - explained_at_ > kPatienceSeconds)
      trouble = fmt::format("the coordinator at {} {}", address, what);
  }

  void note_handshake() {
    if (!std::exchange(shook_hands_, true)) ++links;
  }

  void leave_after(double seconds) { leave_at_ = std::min(leave_at_, steady_seconds() + seconds); }

  // Remembers a coordinator's address that a reply has named.
  void learn(const std::string& text) {
    const std::optional<TcpAddress> other = TcpAddress::parse(text);
    if (other && other->can_be_dialled() && learnt_.size() < kMaxAddresses &&
        std::ranges::count(learnt_, text) == 0) {
      learnt_.push_back(text);
    }
  }

  void begin_round() {
    if (std::optional<Invitation> fresh = source_()) invitation_ = std::move(*fresh);
    round_ = invitation_.addresses;
    for (const std::string& other : learnt_) {
      if (std::ranges::count(round_, other) == 0) round_.push_back(other);
    }
    std::ranges::reverse(round_);
  }

  // Closes the socket and dials the next address. With `flush`, queued messages get a moment to leave first.
  void dial_next(bool flush = false) {
    if (dealer_) {
      zmq_socket_monitor(dealer_.handle(), nullptr, 0);
      if (!flush) dealer_.set(zmq::sockopt::linger, 0);
      dealer_.close();
    }
    leave_at_ = INFINITY;
    give_up_at_ = steady_seconds() + kPatienceSeconds;
    if (round_.empty()) begin_round();
    if (round_.empty()) {
      trouble =
          "no coordinator has run with this data folder or store: start `tunefarm coordinator`, or give "
          "--invitation";
      return leave_after(kRedialSeconds);
    }
    address = std::move(round_.back());
    round_.pop_back();

    dealer_ = open_socket(*context_, zmq::socket_type::dealer, 200);
    dealer_.set(zmq::sockopt::routing_id, identity_);
    dealer_.set(zmq::sockopt::immediate, true);
    dealer_.set(zmq::sockopt::ipv6, address.find('[') != std::string::npos);
    dealer_.set(zmq::sockopt::reconnect_ivl, 60'000);  // we dial again ourselves
    dealer_.set(zmq::sockopt::curve_serverkey, invitation_.coordinator_key);
    dealer_.set(zmq::sockopt::curve_publickey, invitation_.own.public_key);
    dealer_.set(zmq::sockopt::curve_secretkey, invitation_.own.secret_key);
    const std::string events = fmt::format("inproc://{}-{}", identity_, ++dials_);
    zmq_socket_monitor(dealer_.handle(), events.c_str(),
                       ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                           ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED);
    monitor_ = open_socket(*context_, zmq::socket_type::pair);
    monitor_.connect(events);
    shook_hands_ = false;
    is_broken_ = false;
    if (zmq_connect(dealer_.handle(), address.c_str()) != 0) {
      blame("cannot be reached");
      leave_after(kRedialSeconds);
    }
  }

  // Handles the monitor's events. Throws if the coordinator rejects our key.
  void follow_events() {
    for (Frames frames = receive_frames(monitor_); !frames.empty(); frames = receive_frames(monitor_)) {
      uint16_t event = 0;
      std::memcpy(&event, frames[0].data(), sizeof event);
      if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
        throw std::runtime_error(fmt::format(
            "the coordinator at {} does not accept this key: it is not listed, or was revoked", address));
      }
      if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
        note_handshake();
      } else if (!std::exchange(is_broken_, true)) {
        const bool is_stranger = event == ZMQ_EVENT_DISCONNECTED && !shook_hands_;
        blame(is_stranger ? "hangs up: it may belong to another store than this invitation"
                          : "cannot be reached");
        leave_after(kRedialSeconds);
      }
    }
  }

  // Parses a received message and returns it. A notice that the coordinator stands by or lacks its store is
  // not returned, but schedules a move to the next address.
  std::optional<wire::FromCoordinator> take(const Frames& frames) {
    wire::FromCoordinator message;
    if (frames.size() != 1 || !message.ParseFromArray(frames[0].data(), static_cast<int>(frames[0].size()))) {
      return std::nullopt;
    }
    give_up_at_ = INFINITY;
    for (const std::string& other : message.addresses()) learn(other);
    if (message.has_standby()) {
      blame("stands by, and the active one cannot be reached");
      leave_after(kStandbySeconds);
    } else if (message.has_unavailable()) {
      trouble = fmt::format("the coordinator at {} waits for its store: {}", address, message.unavailable());
      explained_at_ = steady_seconds();
      leave_after(2);
    } else {
      trouble.reset();
      explained_at_ = -INFINITY;
      if (!is_broken_) leave_at_ = INFINITY;  // it has taken over, or has its store again
      round_.clear();
      return message;
    }
    return std::nullopt;
  }

  Source source_;
  Invitation invitation_;
  std::vector<std::string> learnt_;
  std::vector<std::string> round_;  // still to try, the next one last
  std::string identity_ = random_token();
  uint64_t dials_ = 0;
  std::shared_ptr<zmq::context_t> context_ = shared_context();
  zmq::socket_t dealer_;
  zmq::socket_t monitor_;
  bool shook_hands_ = false;
  bool is_broken_ = false;
  double give_up_at_ = INFINITY;     // when to dial the next address unless something arrives
  double leave_at_ = INFINITY;       // when to dial it after a failure or a notice
  double explained_at_ = -INFINITY;  // when a coordinator last reported its store's trouble
};

Connection::Connection(Source source) : link_(std::make_unique<Link>(std::move(source))) {}

Connection::~Connection() = default;

bool Connection::send(const wire::ToCoordinator& message, double patience_s) {
  // Protobuf merges concatenated messages, so the version is appended instead of set on a copy of a message
  // that may be very large.
  wire::ToCoordinator version;
  version.set_protocol(kProtocolVersion);
  if (message.ByteSizeLong() + version.ByteSizeLong() > kMaxMessageBytes) {
    throw InputError(fmt::format("a message passes the limit of {} MiB", kMaxMessageBytes >> 20));
  }
  return link_->can_send() &&
         send_bytes(message.SerializeAsString() + version.SerializeAsString(), patience_s);
}

bool Connection::send_bytes(const std::string& bytes, double patience_s) {
  return link_->send(bytes, patience_s);
}

std::optional<wire::FromCoordinator> Connection::receive(double seconds, std::initializer_list<int> others) {
  return link_->receive(seconds, others);
}

void Connection::start_anew() { link_->start_anew(); }

uint64_t Connection::links() const { return link_->links; }
const std::string& Connection::address() const { return link_->address; }
const std::optional<std::string>& Connection::trouble() const { return link_->trouble; }

}  // namespace tunefarm

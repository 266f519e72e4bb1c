#include "common/wire/sockets.h"

#include <unistd.h>

#include <cmath>

#include "common/system.h"
#include "common/wire/protocol.h"

namespace tunefarm {

zmq::socket_t open_socket(zmq::context_t& context, zmq::socket_type type, int linger_ms) {
  constexpr int kMaxQueued = 32;  // for each peer, each way
  // ZeroMQ silently drops a connection that sends a larger frame. This limit lies above kMaxMessageBytes, so
  // that a message just over that one gets a refusal with a reason.
  constexpr auto kMaxFrameBytes = static_cast<int64_t>(kMaxMessageBytes + (size_t{16} << 20));
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, linger_ms);
  socket.set(zmq::sockopt::maxmsgsize, kMaxFrameBytes);
  if (type == zmq::socket_type::router || type == zmq::socket_type::dealer) {
    socket.set(zmq::sockopt::sndhwm, kMaxQueued);
    socket.set(zmq::sockopt::rcvhwm, kMaxQueued);
    socket.set(zmq::sockopt::tcp_keepalive, 1);
    socket.set(zmq::sockopt::tcp_keepalive_idle, 60);
  }
  return socket;
}

bool send_frame(zmq::socket_t& socket, std::string_view frame, bool more) {
  return TEMP_FAILURE_RETRY(zmq_send(socket.handle(), frame.data(), frame.size(),
                                     ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0))) >= 0;
}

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

}  // namespace tunefarm

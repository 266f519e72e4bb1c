#pragma once

#include <span>
#include <string_view>
#include <vector>
#include <zmq.hpp>

// Socket helpers that Listener and Connection share. They use ZeroMQ's C interface, in which a signal, a full
// queue and an unknown peer are return values instead of exceptions.
namespace tunefarm {

using Frames = std::vector<zmq::message_t>;

// Opens a socket with bounded queues and a maximum message size.
zmq::socket_t open_socket(zmq::context_t& context, zmq::socket_type type, int linger_ms = 0);
// Queues a frame without blocking, or returns false and sets errno. `more` says that another frame follows.
bool send_frame(zmq::socket_t& socket, std::string_view frame, bool more);
// Returns the frames of one message without blocking, or none if no message is waiting.
Frames receive_frames(zmq::socket_t& socket);
// Polls the items for at most `seconds`. A signal ends the wait early.
void wait_for(std::span<zmq_pollitem_t> items, double seconds);

}  // namespace tunefarm

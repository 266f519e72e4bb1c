#pragma once

#include <span>
#include <string_view>
#include <vector>
#include <zmq.hpp>

// What the listener and the connection share. It goes through ZeroMQ's C interface, where a signal, a full
// queue and an unknown peer are results and not exceptions.
namespace tunefarm {

using Frames = std::vector<zmq::message_t>;

// With bounded queues and messages.
zmq::socket_t open_socket(zmq::context_t& context, zmq::socket_type type, int linger_ms = 0);
bool send_frame(zmq::socket_t& socket, std::string_view frame, bool more);
// Empty where no message is waiting.
Frames receive_frames(zmq::socket_t& socket);
void wait_for(std::span<zmq_pollitem_t> items, double seconds);

}  // namespace tunefarm

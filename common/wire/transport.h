#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/problem/files.h"
#include "common/wire/keys.h"
#include "common/wire/messages.pb.h"

// CURVE-encrypted ZeroMQ sockets. Sending never blocks and may drop the message: the protocol repeats what
// matters. Each object belongs to one thread.
namespace tunefarm {

constexpr uint32_t kProtocolVersion = 1;
constexpr size_t kMostMessageBytes = kMostProblemBytes + (size_t{16} << 20);

// The coordinator's ROUTER.
class Listener {
 public:
  struct Message {
    std::string peer;  // names the connection and its key
    wire::Member::Role role;
    wire::ToCoordinator body;
  };
  // The role of a public key, or nothing for one that is not on the key list. It must not throw.
  using KeyList = std::function<std::optional<wire::Member::Role>(const std::string& public_key)>;

  Listener(const std::string& address, const KeyPair& keys, KeyList key_list);
  ~Listener();

  // With the port that was chosen for "*".
  [[nodiscard]] const std::string& address() const;
  // Waits at most so long. It admits or turns away connections meanwhile, and refuses malformed messages.
  std::optional<Message> receive(double seconds);
  void send(const std::string& peer, const wire::FromCoordinator& message);

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

// A worker's or a client's DEALER. It reconnects by itself.
class Connection {
 public:
  explicit Connection(const Invitation& invitation);
  ~Connection();

  // False where the coordinator is not connected, or not reading.
  bool send(wire::ToCoordinator message);
  // Returns early, with nothing, on a signal or when `other_fd` is readable.
  std::optional<wire::FromCoordinator> receive(double seconds, int other_fd = -1);
  // Whether the coordinator has turned our key away.
  bool turned_away();

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace tunefarm

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/wire/keys.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

// The coordinator's CURVE-encrypted ROUTER. Sending never blocks and may drop the message: the protocol
// repeats what matters. It belongs to one thread.
class Listener {
 public:
  struct Message {
    std::string peer;  // its public key, then the name of its connection
    std::string bytes;

    [[nodiscard]] std::string key() const { return peer.substr(0, kKeyCharacters); }
  };
  enum class Admission : uint8_t { kListed, kUnlisted, kUnknownForNow };
  // It must not throw.
  using Doorkeeper = std::function<Admission(const std::string& public_key)>;

  // Throws std::system_error where it cannot listen there.
  Listener(const TcpAddress& address, const KeyPair& keys, Doorkeeper doorkeeper);
  ~Listener();

  // As it was given, with the port that was chosen for "*".
  [[nodiscard]] const TcpAddress& address() const;
  // A bounded number of messages; it waits at most so long for the first. Meanwhile it admits or turns away
  // connections.
  std::vector<Message> receive(double seconds);
  void send(const std::string& peer, const wire::FromCoordinator& message);
  // Whether its connection is known to be closed. An open one is sent an empty message.
  bool has_hung_up(const std::string& peer);

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace tunefarm

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/wire/keys.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

// The coordinator's CURVE-encrypted ZeroMQ ROUTER socket. Sending never blocks and may drop the message, as
// the protocol repeats what matters. Only one thread may use it.
class Listener {
 public:
  struct Message {
    std::string peer;  // its public key, then the name of its connection
    std::string bytes;

    [[nodiscard]] std::string key() const { return peer.substr(0, kKeyCharacters); }
  };
  enum class Admission : uint8_t { kListed, kUnlisted, kUnknownForNow };
  // Decides whether to admit a connection with this key. It is called from receive(), and must not throw.
  using Authenticator = std::function<Admission(const std::string& public_key)>;

  // Throws std::system_error if it cannot listen at the address.
  Listener(const TcpAddress& address, const KeyPair& keys, Authenticator authenticator);
  ~Listener();

  // Returns the address as it was given, with the chosen port in place of "*".
  [[nodiscard]] const TcpAddress& address() const;
  // Returns a bounded number of messages, waiting at most `seconds` for the first. It also admits or rejects
  // new connections.
  std::vector<Message> receive(double seconds);
  void send(const std::string& peer, const wire::FromCoordinator& message);
  // Whether the peer's connection is known to be closed. It finds out by sending an empty message.
  bool has_hung_up(const std::string& peer);

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace tunefarm

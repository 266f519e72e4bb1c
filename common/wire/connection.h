#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/wire/keys.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

// A worker's or a client's CURVE-encrypted link to whichever coordinator is active. Where one is gone, stands
// by or leaves a message unanswered, it tries the next that it knows of, and keeps its identity. Sending
// never blocks and may drop the message: the protocol repeats what matters. It belongs to one thread.
class Connection {
 public:
  // Asked again after each round of its addresses; nothing keeps what it gave last.
  using Source = std::function<std::optional<Invitation>()>;
  static constexpr double kPatienceSeconds = 6;

  explicit Connection(Source source);
  explicit Connection(const Invitation& invitation) : Connection([invitation] { return invitation; }) {}
  ~Connection();

  // False where no coordinator is connected, or it is not reading. Give more patience where the message or
  // its answer is large.
  bool send(const wire::ToCoordinator& message, double patience_s = kPatienceSeconds);
  bool send_bytes(const std::string& bytes, double patience_s = kPatienceSeconds);
  // Returns early, with nothing, on a signal, a change of the link, or when one of `others` is readable.
  // Throws std::runtime_error where the coordinator turns our key away.
  std::optional<wire::FromCoordinator> receive(double seconds, std::initializer_list<int> others = {});

  // Becomes another peer.
  void start_anew();

  // Rises with each new link; what was sent before may be lost.
  [[nodiscard]] uint64_t links() const;
  [[nodiscard]] const std::string& address() const;
  // Why no coordinator serves us; empty while one does.
  [[nodiscard]] const std::string& trouble() const;

 private:
  class Link;
  std::unique_ptr<Link> link_;
};

}  // namespace tunefarm

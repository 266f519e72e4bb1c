#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/wire/keys.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

// A worker's or client's CURVE-encrypted link to whichever coordinator is active. If a coordinator is gone,
// stands by or leaves a message unanswered, it tries the next known address under the same identity. Sending
// never blocks and may drop the message, as the protocol repeats what matters. Only one thread may use it.
class Connection {
 public:
  // Supplies the invitation before each round of addresses. If it returns nothing, the last one is kept.
  using Source = std::function<std::optional<Invitation>()>;
  static constexpr double kPatienceSeconds = 6;

  explicit Connection(Source source);
  explicit Connection(const Invitation& invitation) : Connection([invitation] { return invitation; }) {}
  ~Connection();

  // Returns false if no coordinator is connected, or it is not reading. Raise `patience_s`, the time allowed
  // for an answer, if the message or its answer is large. Throws InputError beyond kMaxMessageBytes.
  bool send(const wire::ToCoordinator& message, double patience_s = kPatienceSeconds);
  bool send_bytes(const std::string& bytes, double patience_s = kPatienceSeconds);
  // Waits up to `seconds` for a message. Returns nothing early on a signal, on a change of the link, or when
  // a file descriptor in `others` is readable. Throws std::runtime_error if the coordinator rejects our key.
  std::optional<wire::FromCoordinator> receive(double seconds, std::initializer_list<int> others = {});

  // Reconnects under a new identity, so that the coordinator sees a new peer.
  void start_anew();

  // Returns the number of links made so far. When it rises, earlier messages may have been lost.
  [[nodiscard]] uint64_t links() const;
  [[nodiscard]] const std::string& address() const;
  // Returns why no coordinator serves us, or nothing while one does.
  [[nodiscard]] const std::optional<std::string>& trouble() const;

 private:
  class Link;
  std::unique_ptr<Link> link_;
};

}  // namespace tunefarm

#pragma once

#include <set>

#include "common/wire/connection.h"
#include "db/store.h"

namespace tunefarm {

// Thrown when a signal asks a command to stop.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A submitter's or reader's side of the protocol, and through it the coordinator's store.
class Client final : public StoreReader {
 public:
  static constexpr double kPatienceSeconds = 20;  // a stand-by takes over within 10

  explicit Client(Connection::Source source) : connection_(std::move(source)) {}

  // Repeats the request, across coordinators, until it is answered. Throws InputError and std::runtime_error
  // for the coordinator's refusals, Interrupted, and StoreError after `patience_s`.
  wire::FromCoordinator ask(wire::ToCoordinator request, double patience_s = kPatienceSeconds);
  // The same, but it returns a refusal.
  wire::FromCoordinator exchange(wire::ToCoordinator request, double patience_s);
  std::vector<std::string> fetch(const wire::Query& query) override;

  [[nodiscard]] const std::string& address() const { return connection_.address(); }

 private:
  Connection connection_;
  uint64_t last_request_ = 0;
  std::set<std::string> logged_troubles_;  // since the last answer
};

// Throws where the message is a refusal.
void throw_if_refusal(const wire::FromCoordinator& message);

}  // namespace tunefarm

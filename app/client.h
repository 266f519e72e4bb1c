#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "app/reporter.h"
#include "common/wire/connection.h"
#include "db/store.h"

namespace tunefarm {

// Thrown when a signal asks a command to stop.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The submitter's and reader's side of the protocol. It also reads the store through the coordinator.
class Client final : public StoreReader {
 public:
  static constexpr double kPatienceSeconds = 20;  // a stand-by takes over within 10

  // `reporter` is warned when the coordinator has been out of reach for some seconds.
  explicit Client(Connection::Source source, Reporter reporter = {})
      : connection_(std::move(source)), reporter_(std::move(reporter)) {}

  // Sends the request until it is answered, across changes of coordinator. Throws InputError for bad input,
  // std::runtime_error for a refusal, Interrupted on a stop signal, and StoreError after `patience_s`.
  wire::FromCoordinator ask(wire::ToCoordinator request, double patience_s = kPatienceSeconds);
  // Works like ask(), but returns a refusal or a report of bad input instead of throwing.
  wire::FromCoordinator exchange(wire::ToCoordinator request, double patience_s);
  std::vector<std::string> fetch(const wire::Query& query) override;

  [[nodiscard]] const std::string& address() const { return connection_.address(); }

 private:
  Connection connection_;
  Reporter reporter_;
  uint64_t last_request_ = 0;
  std::set<std::string> logged_troubles_;  // since the last answer
};

// Throws std::runtime_error if the message is a refusal, and InputError if it reports bad input.
void throw_if_refusal(const wire::FromCoordinator& message);

}  // namespace tunefarm

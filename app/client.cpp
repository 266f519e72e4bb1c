#include "app/client.h"

#include <fmt/format.h>

#include "common/system.h"
#include "common/text.h"

namespace tunefarm {

void throw_if_refusal(const wire::FromCoordinator& message) {
  if (message.has_refusal()) throw std::runtime_error("the coordinator refuses: " + message.refusal());
  if (message.has_bad_input()) throw InputError(message.bad_input());
}

wire::FromCoordinator Client::ask(wire::ToCoordinator request, double patience_s) {
  wire::FromCoordinator reply = exchange(std::move(request), patience_s);
  throw_if_refusal(reply);
  return reply;
}

wire::FromCoordinator Client::exchange(wire::ToCoordinator request, double patience_s) {
  constexpr double kSlowestBytesASecond = 1e6;
  constexpr double kLargestReplySeconds = 300;
  constexpr double kQuietSeconds = 3;
  request.set_request(++last_request_);
  // Allow time for the message to travel, and for the problem in it to be read.
  double transfer_s = static_cast<double>(request.ByteSizeLong()) / kSlowestBytesASecond;
  if (request.query().collection() == wire::Query::FILES) transfer_s = kLargestReplySeconds;

  const double began_at = steady_seconds();
  double send_at = 0;
  const double link_patience_s = Connection::kPatienceSeconds + transfer_s;
  for (uint64_t link = connection_.links(); !received_stop_signal();) {
    // Send again on a new link, or when the answer is overdue.
    if (std::exchange(link, connection_.links()) != connection_.links()) send_at = 0;
    if (steady_seconds() >= send_at && connection_.send(request, link_patience_s)) {
      send_at = steady_seconds() + link_patience_s + 1;
      link = connection_.links();
    }

    std::optional<wire::FromCoordinator> reply =
        connection_.receive(steady_seconds() >= send_at ? 0.01 : 0.1);
    if (reply && (reply->request() == last_request_ || reply->has_refusal())) {
      logged_troubles_.clear();
      // `heard` means that the coordinator cannot answer yet, so ask again shortly.
      if (!reply->has_heard()) return std::move(*reply);
      send_at = steady_seconds() + 0.2;
    }

    const double waited_s = steady_seconds() - began_at;
    const std::optional<std::string>& trouble = connection_.trouble();
    if (waited_s > patience_s + (trouble ? 0 : transfer_s))
      throw StoreError(trouble.value_or("the coordinator does not answer"));
    if (waited_s > kQuietSeconds && trouble && logged_troubles_.insert(*trouble).second) {
      reporter_.warn(fmt::format("{}; trying on", printable(*trouble)));
    }
  }
  throw Interrupted("interrupted");
}

std::vector<std::string> Client::fetch(const wire::Query& query) {
  wire::ToCoordinator request;
  *request.mutable_query() = query;
  const wire::FromCoordinator reply = ask(std::move(request));
  return {reply.records().items().begin(), reply.records().items().end()};
}

}  // namespace tunefarm

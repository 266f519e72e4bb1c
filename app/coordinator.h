#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/dashboard_settings.h"
#include "app/reporter.h"
#include "app/store_options.h"

namespace tunefarm::app {

struct CoordinatorOptions {
  std::optional<std::string> listen;
  std::optional<std::string> advertise;
  bool serves_dashboard = false;
  std::optional<std::string> http_address;
  std::vector<std::string> http_hosts;
  std::optional<std::string> http_token_file;
  StoreOptions store;
};

// Starts the dashboard, and returns an owner of it. The coordinator destroys that before it closes the store.
using DashboardStarter = std::function<std::shared_ptr<void>(const DashboardSettings&)>;

// Runs a lab's campaigns, or stands by for its active coordinator, until a stop signal.
void serve_as_coordinator(const CoordinatorOptions& options, const Reporter& reporter,
                          const DashboardStarter& start_dashboard);

}  // namespace tunefarm::app

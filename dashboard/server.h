#pragma once

#include <memory>
#include <string>
#include <thread>

#include "app/dashboard_settings.h"
#include "app/reporter.h"

namespace httplib {
class Server;
}

namespace tunefarm::dashboard {

class Api;

// Serves the pages and the API over HTTP for as long as it lives. Its threads run at a low priority, so that
// they do not slow down tuning.
class Server {
 public:
  // Starts serving. Throws std::system_error if it cannot listen.
  Server(app::DashboardSettings settings, const Reporter& reporter);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] std::string url() const;

 private:
  app::DashboardSettings settings_;
  std::unique_ptr<Api> api_;
  std::unique_ptr<httplib::Server> server_;
  std::thread thread_;
};

}  // namespace tunefarm::dashboard

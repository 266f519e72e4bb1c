#include "dashboard/server.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <httplib.h>
#include <sys/resource.h>

#include "common/linux_calls.h"
#include "common/system.h"
#include "common/text.h"
#include "dashboard/api.h"
#include "dashboard/metrics.h"
#include "dashboard/pages.h"

namespace tunefarm::dashboard {
namespace {

enum HttpStatus : int16_t {
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kNotAllowed = 405,
  kInternalError = 500,
  kUnavailable = 503
};

std::string without_brackets(const std::string& host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

bool is_ip_address(const std::string& host) {
  in6_addr ignored{};
  return inet_pton(host.starts_with('[') ? AF_INET6 : AF_INET, without_brackets(host).c_str(), &ignored) == 1;
}

// Returns whether a Host header names this server. This defends against DNS rebinding, in which another site
// points its own name here so that the browser lets its pages read the API.
bool is_our_host(const app::DashboardSettings& settings, const std::string& header) {
  const size_t colon = header.ends_with(']') ? std::string::npos : header.rfind(':');
  const std::string host = lower_case(header.substr(0, colon));
  if (TcpAddress{host}.is_loopback() || std::ranges::count(settings.host_names, host) > 0) return true;
  return !settings.listen.is_loopback() &&
         (is_ip_address(host) || host == settings.listen.host || host == lower_case(host_name()));
}

// Compares without an early exit, so that the time taken does not reveal where the two differ.
bool is_same_secret(const std::string& given, const std::string& secret) {
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < std::min(given.size(), secret.size()); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i]);
  return difference == 0;
}

bool has_token(const httplib::Request& request, const std::string& token) {
  const std::string given = request.get_header_value("Authorization");
  return is_same_secret(given, "Bearer " + token) ||
         is_same_secret(given, httplib::make_basic_authentication_header("tunefarm", token).second);
}

void send_json(httplib::Response& response, const Json& document) {
  response.set_content(dump(document) + "\n", "application/json");
}

void send_error(httplib::Response& response, HttpStatus status, const std::string& cause) {
  response.status = status;
  send_json(response, {{"error", cause}});
}

void route(Api& api, const httplib::Request& request, httplib::Response& response) {
  constexpr std::string_view kApi = "/api/v1/";
  const std::string& path = request.path;
  if (path.starts_with(kApi)) return send_json(response, api.get(path.substr(kApi.size()), request.params));
  if (path == "/metrics")
    return response.set_content(metrics_of(*api.status()), "text/plain; version=0.0.4; charset=utf-8");
  if (path == "/script.js")
    return response.set_content(std::string(script()), "text/javascript; charset=utf-8");
  if (path == "/style.css") return response.set_content(std::string(style_sheet()), "text/css");
  if (path == "/healthz") {
    api.status();
    return response.set_content("ok\n", "text/plain");
  }
  if (path != "/") throw NotFound("there is no such page");
  response.set_content(
      page_with(R"(<link rel="stylesheet" href="style.css"><script src="script.js"></script>)"), "text/html");
}

// Checks the request's host, token and method, routes it, and turns exceptions into HTTP errors.
void answer(const app::DashboardSettings& settings, Api& api, const httplib::Request& request,
            httplib::Response& response) {
  if (!is_our_host(settings, request.get_header_value("Host")))
    return send_error(response, kForbidden, "that is not this server's name; --http-host adds one");
  if (request.path != "/healthz" && settings.token && !has_token(request, *settings.token)) {
    response.set_header("WWW-Authenticate", R"(Basic realm="tunefarm")");
    return send_error(response, kUnauthorized,
                      "give the token as a bearer token, or as the password of the user tunefarm");
  }
  if (request.method != "GET" && request.method != "HEAD") {
    response.set_header("Allow", "GET, HEAD");
    return send_error(response, kNotAllowed, "it is read-only");
  }
  try {
    route(api, request, response);
  } catch (const NotFound& error) {
    send_error(response, kNotFound, error.what());
  } catch (const InputError& error) {
    send_error(response, kBadRequest, error.what());
  } catch (const StoreError& error) {
    send_error(response, kUnavailable, error.what());
  } catch (const std::exception& error) {
    send_error(response, kInternalError, error.what());
  }
}

}  // namespace

Server::Server(app::DashboardSettings settings, const Reporter& reporter)
    : settings_(std::move(settings)),
      api_(std::make_unique<Api>(settings_.store, settings_.coordinator, reporter)),
      server_(std::make_unique<httplib::Server>()) {
  constexpr size_t kThreads = 16;
  constexpr int kNiceness = 10;
  server_->new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  // Keep-alive is off, because an idle connection would hold a thread.
  server_->set_keep_alive_max_count(1).set_keep_alive_timeout(2);
  // The library's own options would let two servers share a port.
  server_->set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server_->set_default_headers(
      {{"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src "
        "data:; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});
  server_->set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
    // Disable ranges and compression. The library's Brotli takes longer than computing any answer.
    auto& own = const_cast<httplib::Request&>(request);
    own.ranges.clear();
    own.headers.erase("Accept-Encoding");
    answer(settings_, *api_, request, response);
    return httplib::Server::HandlerResponse::Handled;
  });

  TcpAddress& address = settings_.listen;
  const std::string host = address.host == "*" ? "0.0.0.0" : without_brackets(address.host);
  errno = EADDRNOTAVAIL;
  const int port = address.port == "*"                                    ? server_->bind_to_any_port(host)
                   : server_->bind_to_port(host, std::stoi(address.port)) ? std::stoi(address.port)
                                                                          : -1;
  if (port < 0) throw_errno(fmt::format("cannot serve HTTP on {}:{}", address.host, address.port));
  address.port = std::to_string(port);

  // The pool's threads inherit this thread's blocked signals and low priority.
  thread_ = std::thread([this] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    setpriority(PRIO_PROCESS, static_cast<id_t>(thread_id()), kNiceness);
    server_->listen_after_bind();
  });
  while (!server_->is_running()) std::this_thread::yield();
}

Server::~Server() {
  server_->stop();
  thread_.join();
}

std::string Server::url() const {
  const TcpAddress& address = settings_.listen;
  return fmt::format("http://{}:{}/", address.is_wildcard() ? lower_case(host_name()) : address.host,
                     address.port);
}

}  // namespace tunefarm::dashboard

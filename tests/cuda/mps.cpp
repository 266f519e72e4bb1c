// MPS: a process is a client if it reaches the control daemon as it starts, and otherwise runs without.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "tests/cuda/state.h"

namespace standin {
namespace {

constexpr const char* kMpsClients = "mps";
constexpr const char* kMpsFaultFile = "mps-fault";

// A test plays the daemon with a socket that only listens, so a full queue counts too.
bool reaches_control_daemon() {
  if (!is_set("CUDA_MPS_PIPE_DIRECTORY")) return false;
  sockaddr_un address{.sun_family = AF_UNIX};
  text(setting("CUDA_MPS_PIPE_DIRECTORY"), "/control").copy(address.sun_path, sizeof address.sun_path - 1);
  const int client = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool is_reached =
      connect(client, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 || errno == EAGAIN;
  close(client);
  return is_reached;
}

}  // namespace

void join_mps_if_running() {
  if (!reaches_control_daemon()) return;
  auto seat = std::make_unique<Seat>(kMpsClients);
  if (seat->others() == 0) unlink(in_folder(kMpsFaultFile).c_str());
  if (exists(in_folder(kMpsFaultFile))) throw Failure{CUDA_ERROR_MPS_SERVER_NOT_READY};
  state.mps_seat = std::move(seat);
}

void share_faults_through_mps() {
  if (!state.mps_seat) return;
  const std::string path = in_folder(kMpsFaultFile);
  const std::string shared = read_file(path);
  if (shared.empty() && state.fault != CUDA_SUCCESS) write_file(path, text(int{state.fault}));
  if (!shared.empty() && state.fault == CUDA_SUCCESS) state.fault = static_cast<CUresult>(std::stoi(shared));
}

}  // namespace standin

#include "worker/sandbox/system_call_filter.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>

#include "worker/sandbox/file_rules.h"

namespace tunefarm {
namespace {

constexpr uint32_t kDenied = SCMP_ACT_ERRNO(EACCES);
constexpr uint32_t kUnknown = SCMP_ACT_ERRNO(ENOSYS);  // Libraries then take an older call.

void check(int result) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), "cannot filter system calls");
}

// The kernel ignores the upper half of an argument that is an int, so this does too.
scmp_arg_cmp is(unsigned argument, int value, uint32_t mask = ~0U) {
  return {argument, SCMP_CMP_MASKED_EQ, mask, static_cast<uint32_t>(value)};
}

scmp_arg_cmp is_not(unsigned argument, int value) {
  return {argument, SCMP_CMP_NE, static_cast<uint32_t>(value), 0};
}

// Denies Unix datagram sockets, as they can send to any path without connecting.
void deny_local_datagrams(SystemCallFilter& filter) {
  constexpr uint32_t kTypeMask = 0xf;
  for (const char* call : {"socket", "socketpair"}) {
    for (const int type : {SOCK_DGRAM, SOCK_RAW})
      filter.add(kDenied, call, {is(0, AF_UNIX), is(1, type, kTypeMask)});
  }
}

// Keeps the runner from servers on Unix sockets, such as the store. seccomp cannot see which address
// connect() is given. So without the network, every connect() fails, as if the server did not exist: a GPU's
// driver looks for optional servers, and carries on without them. With the network, connect() must work, so
// Unix sockets cannot be made. CUDA does not start without those, so a GPU's runner then goes unprotected.
void deny_local_servers(SystemCallFilter& filter, const Confinement& confinement) {
  if (confinement.allows_network() && confinement.may_use_gpu()) return;
  deny_local_datagrams(filter);
  if (confinement.allows_network()) {
    filter.add(kDenied, "socket", {is(0, AF_UNIX)});
  } else {
    filter.add(SCMP_ACT_ERRNO(ENOENT), "connect");
  }
}

// Keeps the runner from changing the permissions of its user's files, which Landlock does not prevent. Only a
// change to 0700 takes effect: a linker asks for that under this umask, and it opens nothing to others. Any
// other change reports success and does nothing, so that build tools carry on.
void keep_modes_of_files(SystemCallFilter& filter) {
  constexpr int kFchmodat2 = 452;
  constexpr int kSetxattrat = 463;
  umask(S_IRWXG | S_IRWXO);
  for (const char* call : {"chmod", "fchmod"}) filter.add(SCMP_ACT_ERRNO(0), call, {is_not(1, S_IRWXU)});
  filter.add(SCMP_ACT_ERRNO(0), "fchmodat", {is_not(2, S_IRWXU)});
  for (const int call : {kFchmodat2, kSetxattrat}) filter.add(kUnknown, call);
  // Extended attributes hold access control lists, which grant permissions too.
  for (const char* call : {"setxattr", "lsetxattr", "fsetxattr"}) filter.add(SCMP_ACT_ERRNO(ENOTSUP), call);
}

// Keeps the runner from changing other processes' resource limits and priorities. Later runners would inherit
// the worker's. CPU affinity is denied only for the worker, as the runner's threads set theirs by thread id.
void deny_scheduling_of_others(SystemCallFilter& filter) {
  constexpr int kIoPriorityOfProcess = 1;
  for (const char* call : {"prlimit64", "sched_setscheduler", "sched_setparam", "sched_setattr"})
    filter.add(kDenied, call, {is_not(0, 0)});
  filter.add(kDenied, "sched_setaffinity", {is(0, getppid())});
  filter.add(kDenied, "setpriority", {is_not(0, PRIO_PROCESS)});
  filter.add(kDenied, "ioprio_set", {is_not(0, kIoPriorityOfProcess)});
  for (const char* call : {"setpriority", "ioprio_set"}) filter.add(kDenied, call, {is_not(1, 0)});
}

// A filter cannot tell a runner's descendants from other processes. So a runner that must kill its programs
// is kept only from the worker itself.
void deny_signals(SystemCallFilter& filter, bool starts_programs) {
  for (const char* call : {"kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"}) {
    if (!starts_programs) {
      filter.add(kDenied, call, {is_not(0, getpid())});
      continue;
    }
    for (const pid_t target : {getppid(), -getpgid(getppid()), -1})
      filter.add(kDenied, call, {is(0, target)});
  }
  for (const char* call : {"tkill", "pidfd_send_signal"}) filter.add(kUnknown, call);
  // The owner of a descriptor is sent its signals.
  for (const int command : {F_SETOWN, F_SETOWN_EX}) filter.add(kDenied, "fcntl", {is(1, command)});
  for (const int request : {FIOSETOWN, SIOCSPGRP}) filter.add(kDenied, "ioctl", {is(1, request)});
}

void deny_truncating_by_path(SystemCallFilter& filter) {
  filter.add(kDenied, "truncate");
  filter.add(kDenied, "open", {is(1, O_RDONLY | O_TRUNC, O_ACCMODE | O_TRUNC)});
  filter.add(kDenied, "openat", {is(2, O_RDONLY | O_TRUNC, O_ACCMODE | O_TRUNC)});
  filter.add(kUnknown, "openat2");
}

}  // namespace

SystemCallFilter::SystemCallFilter() : context_(seccomp_init(SCMP_ACT_ALLOW), seccomp_release) {
  check(context_ ? 0 : -ENOMEM);
  // The kernel may otherwise turn a CPU's speculative stores off, which would change what is timed.
  seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_SSB, 1);
}

void SystemCallFilter::add(uint32_t action, const char* call,
                           std::initializer_list<scmp_arg_cmp> conditions) {
  if (const int number = seccomp_syscall_resolve_name(call); number >= 0) add(action, number, conditions);
}

void SystemCallFilter::add(uint32_t action, int number, std::initializer_list<scmp_arg_cmp> conditions) {
  check(seccomp_rule_add_array(context_.get(), action, number, static_cast<unsigned>(conditions.size()),
                               conditions.begin()));
}

void SystemCallFilter::load() { check(seccomp_load(context_.get())); }

void restrict_system_calls(const Confinement& confinement) {
  SystemCallFilter filter;
  // io_uring would make sockets behind the filter's back.
  for (const char* call : {"io_uring_setup", "keyctl", "add_key", "request_key"}) filter.add(kUnknown, call);
  keep_modes_of_files(filter);
  deny_scheduling_of_others(filter);
  // All that a kernel starts then stays in the runner's process group, and is killed with it.
  if (!confinement.starts_programs()) {
    for (const char* call : {"setsid", "setpgid"}) filter.add(kDenied, call);
  }

  const unsigned version = confinement.landlock_version();
  if (!confinement.allows_network()) filter.add(kDenied, "socket", {is_not(0, AF_UNIX)});
  if (version < kLandlockWithUnixSockets && confinement.runs_host_code())
    deny_local_servers(filter, confinement);
  if (version < kLandlockWithScopes) deny_signals(filter, confinement.starts_programs());
  if (version < kLandlockWithTruncating) deny_truncating_by_path(filter);
  filter.load();
}

}  // namespace tunefarm

#include "worker/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/wire/protocol.h"

namespace tunefarm {
namespace {

// The room for a control message that carries one descriptor.
struct alignas(cmsghdr) DescriptorRoom {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

// Sends some of the bytes, with the descriptor if there is one. Returns as send(2) does.
ssize_t send_some(int fd, std::span<char> bytes, std::optional<int> descriptor) {
  iovec data{bytes.data(), bytes.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  DescriptorRoom room;
  if (descriptor) {
    header.msg_control = room.bytes.data();
    header.msg_controllen = room.bytes.size();
    cmsghdr* control = CMSG_FIRSTHDR(&header);
    control->cmsg_len = CMSG_LEN(sizeof(int));
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(control), &*descriptor, sizeof(int));
  }
  return TEMP_FAILURE_RETRY(sendmsg(fd, &header, MSG_NOSIGNAL));
}

// Receives some bytes, and sets `attachment` if one comes with them. Returns as recv(2) does. The kernel
// closes any descriptors after the first, as there is no room for them.
ssize_t receive_some(int fd, std::span<char> into, Attachment& attachment) {
  iovec data{into.data(), into.size()};
  DescriptorRoom room;
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = room.bytes.data(),
                .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(fd, &header, MSG_CMSG_CLOEXEC));
  const cmsghdr* control = count > 0 ? CMSG_FIRSTHDR(&header) : nullptr;
  if (control != nullptr && control->cmsg_type == SCM_RIGHTS && control->cmsg_len == CMSG_LEN(sizeof(int))) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(control), sizeof descriptor);
    attachment = SealedBytes::map(File(descriptor));
  }
  return count;
}

bool receive_exactly(int fd, std::span<char> into, Attachment& attachment) {
  while (!into.empty()) {
    const ssize_t count = receive_some(fd, into, attachment);
    if (count <= 0) return false;
    into = into.subspan(static_cast<size_t>(count));
  }
  return true;
}

template <class Message>
std::optional<Received<Message>> read_message(int fd) {
  Received<Message> received;
  uint32_t length = 0;
  if (!receive_exactly(fd, {reinterpret_cast<char*>(&length), sizeof length}, received.attachment) ||
      length > kMaxMessageBytes) {
    return std::nullopt;
  }
  std::string bytes(length, '\0');
  if (!receive_exactly(fd, bytes, received.attachment) || !received.message.ParseFromString(bytes))
    return std::nullopt;
  return received;
}

}  // namespace

bool write_message(int fd, const google::protobuf::MessageLite& message, const Attachment& attachment) {
  const auto length = static_cast<uint32_t>(message.ByteSizeLong());
  std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
  if (!message.AppendToString(&bytes)) return false;
  for (std::span<char> rest = bytes; !rest.empty();) {
    const bool attaches = attachment && rest.size() == bytes.size();
    const ssize_t count = send_some(fd, rest, attaches ? std::optional(attachment->fd()) : std::nullopt);
    if (count <= 0) {
      shutdown(fd, SHUT_RDWR);  // The reader must not wait for the rest of a half-sent message.
      return false;
    }
    rest = rest.subspan(static_cast<size_t>(count));
  }
  return true;
}

std::optional<Received<wire::FromRunner>> read_from_runner(int fd) {
  return read_message<wire::FromRunner>(fd);
}

std::optional<Received<wire::ToRunner>> read_from_supervisor(int fd) {
  return read_message<wire::ToRunner>(fd);
}

}  // namespace tunefarm

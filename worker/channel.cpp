#include "worker/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/wire/protocol.h"

namespace tunefarm {
namespace {

bool read_exactly(int fd, char* into, size_t bytes) {
  while (bytes > 0) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, into, bytes));
    if (count <= 0) return false;
    into += count;
    bytes -= static_cast<size_t>(count);
  }
  return true;
}

}  // namespace

bool write_message(int fd, const google::protobuf::MessageLite& message) {
  const auto length = static_cast<uint32_t>(message.ByteSizeLong());
  std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
  message.AppendToString(&bytes);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t count = TEMP_FAILURE_RETRY(send(fd, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (count <= 0) return false;
    rest.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

bool read_message(int fd, google::protobuf::MessageLite& message) {
  uint32_t length = 0;
  if (!read_exactly(fd, reinterpret_cast<char*>(&length), sizeof length) || length > kMaxMessageBytes) {
    return false;
  }
  std::string bytes(length, '\0');
  return read_exactly(fd, bytes.data(), length) && message.ParseFromString(bytes);
}

}  // namespace tunefarm

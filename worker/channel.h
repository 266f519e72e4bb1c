#pragma once

#include "common/wire/messages.pb.h"

// Messages between a worker and its runner, over a stream socket: a length, then the bytes. Both block, and
// return false where the other side is gone or has written nonsense.
namespace tunefarm {

bool write_message(int fd, const google::protobuf::MessageLite& message);
bool read_message(int fd, google::protobuf::MessageLite& message);

}  // namespace tunefarm

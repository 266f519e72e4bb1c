#pragma once

#include "common/wire/messages.pb.h"
#include "worker/sealed_bytes.h"

// Messages between a supervisor and its runner, over a Unix stream socket: a length, then the bytes. Large
// contents travel beside a message as a descriptor. Writing and reading both block.
namespace tunefarm {

using Attachment = std::optional<SealedBytes>;
using RunnerRequest = wire::FromRunner::Request;

template <class Message>
struct Received {
  Message message;
  Attachment attachment;
};

// Returns false if the other end is gone.
bool write_message(int fd, const google::protobuf::MessageLite& message, const Attachment& attachment = {});

// These return nothing if the other end is gone, or has written nonsense.
std::optional<Received<wire::FromRunner>> read_from_runner(int fd);
std::optional<Received<wire::ToRunner>> read_from_supervisor(int fd);

}  // namespace tunefarm

#include "worker/supervisor/shared_cache.h"

#include "common/hash.h"

namespace tunefarm {
namespace {

bool is_hash(const std::string& key) {
  return key.size() == hash_of("").size() && key.find_first_not_of("0123456789abcdef") == std::string::npos;
}

Attachment attachment_of(const std::optional<std::string>& entry) {
  return entry ? SealedBytes::copy_of(*entry) : std::nullopt;
}

}  // namespace

Attachment SharedCache::fetch(const RunnerRequest::Fetch& request, const std::stop_token& stop) {
  if (!is_hash(request.key())) throw std::runtime_error("a cache's key must be a hash");
  if (!folder_) return std::nullopt;
  const std::filesystem::path file = *folder_ / (scope_ ? hash_of(*scope_ + request.key()) : request.key());
  if (!request.claims()) return attachment_of(read_binary(file));

  const std::optional<std::string> entry = claim_.emplace(file, stop).read();
  if (entry) claim_.reset();
  return attachment_of(entry);
}

void SharedCache::end_claim(const Attachment& contents) {
  if (claim_ && contents) claim_->write(contents->view());
  claim_.reset();
}

}  // namespace tunefarm

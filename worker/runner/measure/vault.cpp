#include "worker/runner/measure/vault.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>

#include "common/pages.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm {
namespace {

// A copy in the host's memory, on which any write faults.
class FrozenCopy final : public DeviceMemory {
 public:
  FrozenCopy(const data::Elements& elements, size_t bytes) : pages_(bytes) {
    madvise(on_host(), bytes, MADV_HUGEPAGE);  // which spares most page faults
    data::write(*this, 0, elements, bytes);
    mprotect(on_host(), bytes, PROT_READ);
  }

  void write(size_t offset, std::string_view bytes) override { bytes.copy(on_host() + offset, bytes.size()); }
  void read(size_t offset, std::span<char> bytes) override {
    pages_.view().copy(bytes.data(), bytes.size(), offset);
  }
  char* on_host() override { return pages_.bytes().data(); }

 private:
  Pages pages_;
};

uint64_t checksum_of(std::shared_ptr<DeviceMemory> memory, const ElementTraits& type, size_t count) {
  const data::Elements::Stored stored{std::move(memory)};
  return data::survey(data::question_of(data::kChecksum, type), {.expected = stored}, {0, count}).sum;
}

}  // namespace

data::Elements Vault::keep(const data::Elements& elements, const ElementTraits& type, size_t count) {
  const size_t bytes = count * type.bytes;
  std::shared_ptr<DeviceMemory> memory;
  std::optional<uint64_t> checksum;
  if (device_ == nullptr || bytes == 0) {
    memory = std::make_shared<FrozenCopy>(elements, bytes);
  } else {
    memory = device_->allocate(bytes, 0, 0);
    data::write(*memory, 0, elements, bytes);
    checksum = checksum_of(memory, type, count);
  }
  copies_.push_back({memory, &type, count, checksum});
  return data::Elements::Stored{std::move(memory)};
}

data::Elements Vault::initial_of(const BoundArgument& buffer, const ProblemFiles& files) {
  if (const std::optional<data::Pattern> pattern = initial_pattern(buffer)) return *pattern;
  const std::string key = fmt::format("{} {} {}", buffer.spec->name, buffer.count, buffer.file.value());
  if (!files_.contains(key))
    files_.emplace(key, keep(initial_contents(buffer, files), buffer.traits(), buffer.count));
  return files_.at(key);
}

size_t Vault::bytes() const {
  size_t total = 0;
  for (const Copy& copy : copies_) total += copy.memory.expired() ? 0 : copy.count * copy.type->bytes;
  return total;
}

bool Vault::is_intact() const {
  return std::ranges::all_of(copies_, [](const Copy& copy) {
    const std::shared_ptr<DeviceMemory> memory = copy.memory.lock();
    return !memory || !copy.checksum || checksum_of(memory, *copy.type, copy.count) == *copy.checksum;
  });
}

}  // namespace tunefarm

#include "worker/sealed_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <system_error>

namespace tunefarm {
namespace {

constexpr int kSeals = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW;

}  // namespace

std::optional<SealedBytes> SealedBytes::copy_of(std::string_view bytes) try {
  File file(memfd_create("sealed-bytes", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  write_all(file, bytes, "shared memory");
  fcntl(file.fd(), F_ADD_SEALS, kSeals);
  return map(std::move(file));
} catch (const std::system_error&) {
  return std::nullopt;
}

std::optional<SealedBytes> SealedBytes::map(File file) {
  const int seals = fcntl(file.fd(), F_GET_SEALS);
  if (seals < 0 || (seals & kSeals) != kSeals) return std::nullopt;
  const size_t size = size_of(file);
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.fd(), 0);
  if (start == MAP_FAILED) return std::nullopt;
  std::shared_ptr<void> mapping(start, [size](void* address) { munmap(address, size); });
  return SealedBytes(std::move(file), std::move(mapping), size);
}

}  // namespace tunefarm

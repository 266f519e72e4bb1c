#include "common/pages.h"

#include <sys/mman.h>

#include <algorithm>

namespace tunefarm {

Pages::Pages(size_t bytes, size_t fence_bytes) {
  const size_t mapped = std::max<size_t>(bytes, 1) + 2 * fence_bytes;
  void* start = mmap(nullptr, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_.reset(start, [mapped](void* address) { munmap(address, mapped); });
  bytes_ = {static_cast<char*>(start) + fence_bytes, bytes};
  if (mprotect(bytes_.data(), bytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
}

Pages Pages::frozen(std::string_view contents) {
  Pages pages(contents.size());
  std::ranges::copy(contents, pages.bytes_.begin());
  mprotect(pages.bytes_.data(), contents.size(), PROT_READ);
  return pages;
}

}  // namespace tunefarm

#include "backends/backend.h"

#include <stdexcept>

namespace tunefarm {

std::unique_ptr<Compiler> Backend::open_compiler(const std::string& target,
                                                 const CodeCache& /*cache*/) const {
  throw std::logic_error("a back end named the compile target '" + target + "', but has no compiler");
}

std::optional<FoundDevice> Backend::find_architecture(const std::string& /*name*/) const {
  return std::nullopt;
}

void Backend::set_driver_folders(const std::filesystem::path& /*scratch*/, const CodeCache& /*cache*/) const {
}

bool Backend::drop_damaged_cache(const CodeCache& /*cache*/, const std::string& /*last_words*/) const {
  return false;
}

std::optional<ReproductionKit> Backend::reproduction_kit() const { return std::nullopt; }

}  // namespace tunefarm

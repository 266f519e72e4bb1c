#include "backends/backend.h"

#include <stdexcept>

namespace tunefarm {

void Backend::try_context(const std::string& /*name*/) const {}

std::unique_ptr<Compiler> Backend::open_compiler(const std::string& target,
                                                 const std::shared_ptr<BinaryCache>& /*cache*/) const {
  throw std::logic_error("a back end named the compile target '" + target + "', but has no compiler");
}

std::optional<FoundDevice> Backend::find_architecture(const std::string& /*name*/) const {
  return std::nullopt;
}

std::optional<FoundDevice> Backend::tuned_architecture(const Descriptor& /*tuned*/) const {
  return std::nullopt;
}

std::unique_ptr<DeviceSanitizer> Backend::make_sanitizer() const { return nullptr; }

std::optional<std::string> Backend::visible_name_of(const FoundDevice& device) const { return device.uuid; }

std::optional<std::string> Backend::partition_prefix() const { return std::nullopt; }

std::optional<std::filesystem::path> Backend::binary_folder(const std::filesystem::path& /*caches*/) const {
  return std::nullopt;
}

std::vector<std::string> Backend::prepare_driver_folders(
    const std::filesystem::path& /*scratch*/, const std::optional<std::filesystem::path>& /*caches*/) const {
  return {};
}

bool Backend::drop_damaged_cache(const std::filesystem::path& /*caches*/,
                                 const std::string& /*last_words*/) const {
  return false;
}

std::optional<ReproductionKit> Backend::reproduction_kit() const { return std::nullopt; }

}  // namespace tunefarm

#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"

// The names and keys of the files in which vLLM and SGLang look up a Triton kernel's configurations.
namespace tunefarm::app {

enum class ServingFormat : uint8_t { kVllm, kVllmDense, kSglang };

// The size whose values are a file's keys.
inline constexpr const char* kBatchSize = "M";
// The one key that is no batch size.
inline constexpr const char* kTritonVersionKey = "triton_version";
// The parameters that every configuration has, in the order of the servers' own files.
inline constexpr std::array<const char*, 6> kServingParameters{"BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K",
                                                               "GROUP_SIZE_M", "num_warps",    "num_stages"};

// What a file's name says that a problem does not, as the user wrote it.
struct ServingOptions {
  std::optional<std::string> dtype;
  std::optional<std::string> block_shape;
  bool per_channel_quant = false;
  bool down = false;
  std::optional<std::string> device_name;
  std::optional<std::string> triton_version;

  bool operator==(const ServingOptions&) const = default;
};

// Names the files of one export.
class ServingNames {
 public:
  // Throws InputError for a bad option, and for one that the format's names have no place for.
  ServingNames(ServingFormat format, const ServingOptions& options);

  // Returns the two sizes that a name holds, in its order.
  [[nodiscard]] std::array<const char*, 2> shape() const;
  // Returns a file's path within the export's folder, which it never leaves. `sizes` must have those of
  // shape(). Throws InputError if the model cannot stand in a file's name, or SGLang's folder lacks its
  // version.
  [[nodiscard]] std::filesystem::path path_of(const Sizes& sizes, const std::string& model,
                                              const std::optional<std::string>& triton_version) const;

 private:
  [[nodiscard]] std::string device_name_of(const std::string& model) const;

  ServingFormat format_;
  std::optional<std::string> device_name_;
  std::string ending_;  // all that follows the device's name
};

// Returns the release of a Triton version, such as "3.6.0" of "3.6.0+git1a2b". Throws InputError if it has
// none.
std::string triton_release_of(const std::string& version);

// What a file's name says of the kernel and the device.
struct ServingName {
  Sizes shape;
  std::optional<std::string> model;
};
// Returns nothing if the name is of none of the formats.
std::optional<ServingName> parse_serving_name(std::string_view file_name);

}  // namespace tunefarm::app

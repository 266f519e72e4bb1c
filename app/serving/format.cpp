#include "app/serving/format.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <climits>

#include "common/text.h"

namespace tunefarm::app {
namespace {

constexpr const char* kDenseDtype = "fp8_w8a8";
constexpr const char* kUsualBlockShape = "128,128";

// Parses "128,128", with or without the brackets and the space of a file's name.
std::vector<int> parse_block_shape(const std::string& text) {
  std::string_view inside = trimmed(text);
  if (inside.starts_with('[') && inside.ends_with(']')) inside = inside.substr(1, inside.size() - 2);
  std::vector<int> lengths;
  for (const std::string_view part : split(inside, ','))
    lengths.push_back(parse_number<int>(trimmed(part)).value_or(0));
  if (lengths.size() != 2 || std::ranges::min(lengths) <= 0)
    throw InputError(Place{"--block-shape"},
                     fmt::format("expected two positive numbers, such as 128,128, not '{}'", text));
  return lengths;
}

void check_options_fit(ServingFormat format, const ServingOptions& options) {
  if (options.dtype && !is_identifier(*options.dtype))
    throw InputError(Place{"--dtype"},
                     fmt::format("expected a name such as fp8_w8a8, not '{}'", *options.dtype));
  if (options.dtype == "float16" || options.dtype == "bfloat16")
    throw InputError(Place{"--dtype"}, "the files for float16 and bfloat16 name no dtype; leave it out");
  if (options.per_channel_quant && format != ServingFormat::kSglang)
    throw InputError(Place{"--per-channel-quant"}, "only SGLang's names have it");
  if (format != ServingFormat::kVllmDense) return;
  if (options.down) throw InputError(Place{"--down"}, "a dense product has no down projection");
  if (options.dtype && options.dtype != kDenseDtype)
    throw InputError(Place{"--dtype"}, fmt::format("vLLM has dense files only for {}", kDenseDtype));
}

std::string ending_of(ServingFormat format, ServingOptions options) {
  if (format == ServingFormat::kVllmDense) {
    options.dtype = kDenseDtype;
    options.block_shape = options.block_shape.value_or(kUsualBlockShape);
  }
  std::string ending;
  if (options.dtype) ending += ",dtype=" + *options.dtype;
  if (options.block_shape) {
    const std::vector<int> lengths = parse_block_shape(*options.block_shape);
    const char* separator = format == ServingFormat::kSglang ? ", " : ",";
    ending += fmt::format(",block_shape=[{}]", fmt::join(lengths, separator));
  }
  if (options.per_channel_quant) ending += ",per_channel_quant=True";
  if (options.down) ending += "_down";
  return ending + ".json";
}

std::string with_underscores(std::string text, char separator) {
  std::ranges::replace(text, separator, '_');
  return text;
}

// vLLM writes one underscore for each run of spaces and slashes, and has one name for all kinds of H200.
std::string vllm_device_name(const std::string& model, ServingFormat format) {
  std::string name;
  bool is_in_run = false;
  for (const char letter : model) {
    const bool is_separator = letter == '/' || std::isspace(static_cast<unsigned char>(letter)) != 0;
    if (!is_separator || !is_in_run) name += is_separator ? '_' : letter;
    is_in_run = is_separator;
  }
  const bool is_h200 = std::ranges::count(split(name, '_'), "H200") > 0;
  return is_h200 && format == ServingFormat::kVllm ? "NVIDIA_H200" : name;
}

}  // namespace

ServingNames::ServingNames(ServingFormat format, const ServingOptions& options)
    : format_(format), device_name_(options.device_name) {
  check_options_fit(format, options);
  ending_ = ending_of(format, options);
}

std::array<const char*, 2> ServingNames::shape() const {
  return format_ == ServingFormat::kVllmDense ? std::array{"N", "K"} : std::array{"E", "N"};
}

std::string ServingNames::device_name_of(const std::string& model) const {
  const std::string& reported = device_name_ ? *device_name_ : model;
  return format_ == ServingFormat::kSglang ? with_underscores(reported, ' ')
                                           : vllm_device_name(reported, format_);
}

std::filesystem::path ServingNames::path_of(const Sizes& sizes, const std::string& model,
                                            const std::optional<std::string>& triton_version) const {
  const auto [first, second] = shape();
  const std::string device = device_name_of(model);
  const std::string name = fmt::format("{}={},{}={},device_name={}{}", first, sizes.at(first), second,
                                       sizes.at(second), device, ending_);
  const auto is_forbidden = [](unsigned char letter) { return letter == '/' || letter < ' '; };
  if (device.empty() || name.size() > NAME_MAX || std::ranges::any_of(name, is_forbidden)) {
    throw InputError(
        Place{"--device-name"},
        fmt::format("'{:.80}' cannot stand in a file's name; give the one that the server reports",
                    printable(device)));
  }

  if (format_ != ServingFormat::kSglang) return name;
  if (!triton_version)
    throw InputError(Place{"--triton-version"},
                     "SGLang has a folder for each version; give one, such as 3.6.0");
  return std::filesystem::path("configs") / ("triton_" + with_underscores(*triton_version, '.')) / name;
}

// SGLang reads each part of a folder's version as a number, and fails on anything else.
std::string triton_release_of(const std::string& version) {
  std::string release = version.substr(0, version.find('+'));
  const std::vector<std::string_view> parts = split(release, '.');
  const auto is_number = [](std::string_view part) { return parse_number<unsigned>(part).has_value(); };
  if (parts.size() != 3 || !std::ranges::all_of(parts, is_number))
    throw InputError(Place{"--triton-version"},
                     fmt::format("expected a version such as 3.6.0, not '{}'", version));
  return release;
}

std::optional<ServingName> parse_serving_name(std::string_view file_name) {
  const auto remove_ending = [&](std::string_view ending) {
    const bool has_ending = lower_case(std::string(file_name)).ends_with(ending);
    if (has_ending) file_name.remove_suffix(ending.size());
    return has_ending;
  };
  if (!remove_ending(".json")) return std::nullopt;
  remove_ending("_down");

  // Every name begins with two sizes and the device.
  constexpr std::string_view kDevice = "device_name=";
  const std::vector<std::string_view> fields = split(file_name, ',');
  if (fields.size() < 3 || !fields[2].starts_with(kDevice)) return std::nullopt;
  ServingName name;
  for (const std::string_view field : {fields[0], fields[1]}) {
    const std::vector<std::string_view> sides = split(field, '=');
    const std::optional<uint32_t> size = parse_number<uint32_t>(sides.back());
    if (sides.size() != 2 || !size) return std::nullopt;
    name.shape[std::string(sides[0])] = *size;
  }
  if (!name.shape.contains("N") || !(name.shape.contains("E") || name.shape.contains("K")))
    return std::nullopt;

  std::string model(fields[2].substr(kDevice.size()));
  std::ranges::replace(model, '_', ' ');
  name.model = unless_empty(std::move(model));
  return name;
}

}  // namespace tunefarm::app

#include "app/serving/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "app/serving/format.h"
#include "common/json_value.h"
#include "common/text.h"
#include "problem/files.h"

namespace tunefarm::app {
namespace {

// The coordinator reads all of a problem's files for each search, so they are bounded. The servers ship about
// a thousand, of 8 kB at most.
constexpr size_t kMaxServingFileBytes = size_t{1} << 20;
constexpr size_t kMaxServingFolderBytes = size_t{16} << 20;

std::optional<int64_t> batch_size_in(std::string_view key) { return parse_number<uint32_t>(trimmed(key)); }

bool begins_with_serving_key(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  constexpr size_t kBeginningBytes = 100;
  const std::vector<std::string_view> parts = split(text.substr(0, kBeginningBytes), '"');
  return parts.size() > 2 && trimmed(parts[0]) == "{" &&
         (parts[1] == kTritonVersionKey || batch_size_in(parts[1]));
}

Config config_of_batch_size(const Json& settings, int64_t batch_size, const Place& place) {
  const auto fail = [&](const std::string& cause) {
    throw InputError(place, fmt::format("at batch size {}: {}", batch_size, printable(cause)));
  };
  if (!settings.is_object() || settings.empty())
    fail(fmt::format("expected an object of parameters, such as BLOCK_SIZE_M, not {:.40}", dump(settings)));

  Config config;
  for (const auto& [name, value] : settings.items()) {
    const bool is_count = std::ranges::count(kServingParameters, name) > 0;
    if (is_count && !value.is_number_unsigned())
      fail(fmt::format("{} must be a whole number, not {:.40}", name, dump(value)));
    config.emplace_back(name, value_from(value));
  }
  return config;
}

// Returns the configurations by batch size. SGLang writes null where it uses another kernel.
std::map<int64_t, Config> configs_by_batch_size(const Json& document, const Place& place) {
  if (!document.is_object()) throw InputError(place, "expected an object whose keys are batch sizes");
  std::map<int64_t, Config> configs;
  for (const auto& [key, settings] : document.items()) {
    if (key == kTritonVersionKey) continue;
    const std::optional<int64_t> batch_size = batch_size_in(key);
    if (!batch_size)
      throw InputError(place, fmt::format("the key '{:.40}' is no batch size", printable(key)));
    if (!settings.is_null()) configs[*batch_size] = config_of_batch_size(settings, *batch_size, place);
  }
  if (configs.empty()) throw InputError(place, "it has no configuration");
  return configs;
}

std::string stored_file_name(const std::filesystem::path& path) {
  const std::filesystem::path folder = absolute(path).lexically_normal().parent_path().filename();
  return folder.string().starts_with("triton_") ? folder / path.filename() : path.filename();
}

std::vector<std::string> serving_paths_in(const std::string& folder) try {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && parse_serving_name(entry.path().filename().string()))
      paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
} catch (const std::filesystem::filesystem_error& error) {
  throw InputError(Place{folder}, "it cannot be listed: " + error.code().message());
}

}  // namespace

bool is_serving_file(const std::string& path, std::string_view bytes) {
  return parse_serving_name(std::filesystem::path(path).filename().string()) ||
         begins_with_serving_key(bytes);
}

ServingConfigs read_serving_file(const std::string& path, std::string_view bytes) {
  const Place place{path};
  if (bytes.size() > kMaxServingFileBytes)
    throw InputError(place, fmt::format("it is larger than the limit of {} MiB", kMaxServingFileBytes >> 20));
  const Json document = parse_json(read_text(bytes, place, "JSON"), Place{path, 1});
  const ServingName name =
      parse_serving_name(std::filesystem::path(path).filename().string()).value_or(ServingName());

  ServingConfigs file{path, stored_file_name(path), name.model};
  for (auto& [batch_size, config] : configs_by_batch_size(document, place)) {
    Sizes sizes = name.shape;
    sizes[kBatchSize] = batch_size;
    file.entries.push_back({std::move(sizes), std::move(config)});
  }
  return file;
}

std::vector<ServingConfigs> read_serving_folder(const std::string& folder) {
  std::vector<ServingConfigs> files;
  size_t total_bytes = 0;
  for (const std::string& path : serving_paths_in(folder)) {
    ProblemFiles disk = ProblemFiles::on_disk(path);
    const std::string& bytes = *disk.get(disk.main(), Place{path}, kMaxServingFileBytes).contents;
    total_bytes += bytes.size();
    if (total_bytes > kMaxServingFolderBytes)
      throw InputError(Place{folder},
                       fmt::format("its files pass the limit of {} MiB", kMaxServingFolderBytes >> 20));
    files.push_back(read_serving_file(path, bytes));
  }
  if (files.empty()) {
    throw InputError(Place{folder},
                     "it is a folder, and has no file with a name of vLLM's or SGLang's, such as "
                     "E=8,N=14336,device_name=NVIDIA_H200.json");
  }
  return files;
}

}  // namespace tunefarm::app

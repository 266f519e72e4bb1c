#include "kernels/builtin.h"

#include <filesystem>
#include <string_view>
#include <vector>

namespace tunefarm {

namespace {

const std::map<std::string, std::string_view>& embedded_files() {
  static const std::map<std::string, std::string_view> embedded{
#include "kernels/embedded.inc"
  };
  return embedded;
}

}  // namespace

bool is_builtin(const std::string& name) { return embedded_files().contains(name + ".toml"); }

std::string name_on(const std::string& backend, const std::string& name) {
  const size_t suffix = std::min(name.find('@'), name.size());
  const std::string twin = name.substr(0, suffix) + "-" + backend;
  return is_builtin(twin) ? twin + name.substr(suffix) : name;
}

ProblemFiles find_problem(const std::string& name_or_path) {
  const auto& embedded = embedded_files();
  std::vector<std::string> names;
  for (const auto& entry : embedded) {
    if (entry.first.ends_with(".toml")) names.push_back(std::filesystem::path(entry.first).stem());
  }
  if (is_builtin(name_or_path)) {
    // A problem's files are named after it, and those of its twins go on with a hyphen.
    ProblemFiles files("", name_or_path + ".toml");
    for (const auto& [path, contents] : embedded) {
      if (path.starts_with(name_or_path) && path.find('-', name_or_path.size()) == std::string::npos)
        files.add(path, std::string(contents));
    }
    return files;
  }
  std::error_code missing;
  if (std::filesystem::is_directory(name_or_path, missing)) {
    throw InputError(Place{name_or_path}, "it is a folder, not a problem file");
  }
  if (!std::filesystem::exists(name_or_path, missing)) {
    throw InputError(Place{name_or_path}, "there is no such file, and it is an " +
                                              unknown_name("built-in problem", name_or_path, names));
  }
  return ProblemFiles::on_disk(name_or_path);
}

}  // namespace tunefarm

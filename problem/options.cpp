#include "problem/options.h"

#include <fmt/format.h>

#include <array>

#include "common/text.h"

namespace tunefarm {
namespace {

// Prefixes of the options that take a path, in Clang, on which most drivers are built, and in NVRTC. Long
// options are matched with one dash.
constexpr std::array kTakingPaths = std::to_array<std::string_view>({"-I",
                                                                     "-F",
                                                                     "-L",
                                                                     "-B",
                                                                     "-MF",
                                                                     "-Wp,",
                                                                     "-Wl,",
                                                                     "-Wa,",
                                                                     "-include",
                                                                     "-pre-include",
                                                                     "-imacros",
                                                                     "-isystem",
                                                                     "-iquote",
                                                                     "-idirafter",
                                                                     "-iprefix",
                                                                     "-iwith",
                                                                     "-iframework",
                                                                     "-internal-",
                                                                     "-cxx-isystem",
                                                                     "-isysroot",
                                                                     "-sysroot",
                                                                     "-ivfsoverlay",
                                                                     "-resource-dir",
                                                                     "-working-directory",
                                                                     "-embed-dir",
                                                                     "-config",
                                                                     "-options-file",
                                                                     "-optf",
                                                                     "-output",
                                                                     "-dependency-file",
                                                                     "-load",
                                                                     "-fplugin",
                                                                     "-fpass-plugin",
                                                                     "-fmodule",
                                                                     "-fprofile",
                                                                     "-mlink",
                                                                     "-pch",
                                                                     "-create-pch",
                                                                     "-use-pch",
                                                                     "-time",
                                                                     "-fdevice-time-trace"});

bool takes_a_path(std::string word) {
  std::erase_if(word, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
  if (word.starts_with("--")) word.erase(0, 1);
  return word.starts_with('@') || word == "-o" || word == "-s" ||
         std::ranges::any_of(kTakingPaths, [&](std::string_view start) { return word.starts_with(start); });
}

}  // namespace

void OptionCheck::add(std::string_view option, const Place& place) {
  std::string spaced(option);
  std::ranges::replace_if(
      spaced, [](unsigned char c) { return c < ' '; }, ' ');
  for (const std::string_view word : split(spaced, ' ')) {
    if (word.empty()) continue;
    // A '/' is allowed in a macro's value, where it divides. Drivers differ about quotes, so a known option
    // is refused even inside them.
    const bool is_macro = macro_follows_ || word.starts_with("-D");
    if (takes_a_path(std::string(word)) || (!is_macro && word.find('/') != std::string_view::npos)) {
      throw InputError(place,
                       fmt::format("name folders in 'include_dirs' and files with #include, not with the "
                                   "option '{:.60}', so that they travel with the problem",
                                   word));
    }
    if (std::ranges::count(word, '"') % 2 == 1) in_quotes_ = !in_quotes_;
    macro_follows_ = word == "-D" || (is_macro && in_quotes_);
  }
}

}  // namespace tunefarm

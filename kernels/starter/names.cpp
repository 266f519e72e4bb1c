#include "kernels/starter/names.h"

#include <algorithm>
#include <array>
#include <vector>

#include "common/text.h"
#include "kernels/starter/code.h"

namespace tunefarm::starter {
namespace {

// Splits a name such as "blockSize_x2" into "block", "size", "x" and "2".
std::vector<std::string> words_of(const std::string& name) {
  std::vector<std::string> words(1);
  unsigned char previous = '_';
  for (const unsigned char letter : name) {
    const bool begins_word = letter == '_' || (std::isupper(letter) != 0 && std::islower(previous) != 0) ||
                             (std::isdigit(letter) != 0) != (std::isdigit(previous) != 0);
    if (begins_word && !words.back().empty()) words.emplace_back();
    if (letter != '_') words.back() += static_cast<char>(std::tolower(letter));
    previous = letter;
  }
  return words;
}

bool has_word(const std::string& name, std::string_view words) {
  return std::ranges::any_of(words_of(name), [&](const std::string& word) { return is_one_of(word, words); });
}

// Returns whether the name contains one of the parts, even inside a word.
bool has_part(const std::string& name, std::string_view parts) {
  return std::ranges::any_of(split(parts, ' '), [lower = lower_case(name)](std::string_view part) {
    return lower.find(part) != std::string::npos;
  });
}

}  // namespace

bool suggests_reference(const std::string& kernel) {
  return has_word(kernel, "reference naive ref gold golden");
}

bool suggests_integer_type(const std::string& type) {
  return has_word(type, "int uint integer index idx size count label");
}

bool suggests_switch(const std::string& name) {
  return is_one_of(words_of(name)[0], "use uses enable disable has is do with should") ||
         has_word(name, "flag enabled pad padding");
}

bool suggests_work_group(const std::string& macro) {
  return (has_part(macro, "block local group threads") || has_word(macro, "wg wgs ls lws bs")) &&
         !suggests_switch(macro) && !has_word(macro, "mem memory blocks groups") &&
         (!has_word(macro, "per") || has_part(macro, "threads"));
}

bool suggests_tile(const std::string& macro) {
  return (has_part(macro, "tile block chunk") && !has_word(macro, "blocks")) ||
         has_word(macro, "ts bs bm bn bk");
}

bool suggests_tuning(const std::string& macro) {
  return suggests_work_group(macro) || suggests_tile(macro) || suggests_switch(macro) ||
         has_part(macro, "unroll vec lane coarse thread warp blocks wpt") ||
         has_word(macro, "per items work vw tm tn tk stages split factor");
}

size_t axis_suggested_by(const std::string& macro) {
  const std::string last = words_of(macro).back();
  if (is_one_of(last, "y h height rows") || last.ends_with("dimy") || last.ends_with("sizey")) return 1;
  return is_one_of(last, "z depth") || last.ends_with("dimz") || last.ends_with("sizez") ? 2 : 0;
}

bool suggests_offset(const std::string& name) {
  return has_part(name, "offset") || has_word(name, "off offs ofs start begin first base origin");
}

bool suggests_stride(const std::string& name) {
  const std::string lower = lower_case(name);
  return has_part(name, "stride pitch") || has_word(name, "ld inc incx incy step") ||
         (lower.starts_with("ld") && lower.size() <= 3);
}

bool suggests_small_size(const std::string& name) {
  return has_part(name, "radius channel iter halo border margin") ||
         has_word(name,
                  "rad filter kernel ksize mask window win taps pad padding batch steps order dilation");
}

bool suggests_large_size(const std::string& name) {
  return has_part(name, "width height size len count num rows cols") ||
         has_word(name, "n m k w h nx ny nz total");
}

bool suggests_extent_along(const std::string& name, size_t axis) {
  constexpr std::array kUsualNames{"width cols columns nx w", "height rows ny h", "depth nz d"};
  return has_word(name, kUsualNames.at(axis));
}

}  // namespace tunefarm::starter

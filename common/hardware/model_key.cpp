// Computes Descriptor::model_key(). Stored pins are looked up by this key, so the key of a name must not
// change between releases.
#include <fnmatch.h>

#include <array>
#include <map>

#include "common/descriptor.h"
#include "common/hardware/words.h"
#include "common/text.h"

namespace tunefarm {
namespace {

using NameWords = std::vector<std::string>;

// Returns true if `word` matches one of `choices`, which are shell patterns separated by spaces.
bool is_among(const std::string& word, std::string_view choices) {
  return std::ranges::any_of(split(choices, ' '), [&](std::string_view choice) {
    return choice.find_first_of("*?[") == std::string_view::npos
               ? choice == word
               : fnmatch(std::string(choice).c_str(), word.c_str(), 0) == 0;
  });
}

bool has_any(const NameWords& words, std::string_view choices) {
  return std::ranges::any_of(words, [&](const std::string& word) { return is_among(word, choices); });
}

// Returns a device's name in lower case, without the text that drivers add to it.
std::string product_name(std::string name) {
  if (name.starts_with("zink")) name.erase(0, name.find('(') + 1);
  if (name.starts_with("basic-")) name.replace(0, name.find('-'), "cpu");
  name = lower_case(std::string(hardware::without_pocl_prefix(name)));
  if (name.starts_with("gfx")) return name.substr(0, name.find(':'));
  // Mesa appends the chip and its own versions. Other brackets belong to the name: "TITAN X (Pascal)".
  const size_t bracket = name.find(" (", name.find(" (tm)") + 1);
  if (bracket != std::string::npos &&
      (has_any(hardware::words_of(name.substr(0, bracket)), "mesa radeon graphics apple mali adreno") ||
       has_any(hardware::words_of(name.substr(bracket)), "drm llvm radv nvk proprietary"))) {
    name.resize(bracket);
  }
  // The clock rate is dropped unless it is the only number, as in a cloud's "Xeon CPU @ 2.20GHz".
  const size_t clock = name.find('@');
  return name.find_first_of("0123456789") < clock ? name.substr(0, clock) : name;
}

// Returns true if the words from `at` on only describe a model that is already named, as "8-Core Cpuid"
// does.
bool starts_remark(const NameWords& words, size_t at) {
  const auto is = [&](size_t place, std::string_view choices) {
    return place < words.size() && is_among(words[place], choices);
  };
  if (at < 2) return false;
  return (is(at, "with w") && is(at + 1, "radeon")) || (is(at, "compute") && is(at + 1, "engine")) ||
         (is(at + 1, "core cores") &&
          is(at, "[1-9] [1-9][0-9] [1-9][0-9][0-9] dual quad six eight twelve")) ||
         (is(at - 2, "graphics") && is(at - 1, "[0-9]*")) ||
         (is(at, "0x????") && !(is(at - 1, "graphics") && is(at - 2, "intel")));
}

// Words that a key leaves out. Both fields are lists of patterns for is_among().
struct Filler {
  std::string_view words;
  std::string_view before;  // what the next word must match; empty for anything
};

// A brand is dropped only if the next word implies it, because a GeForce 610M is not a Radeon 610M.
constexpr std::array<Filler, 10> kFillers{{
    {"nvidia amd ati intel qualcomm arm mesa corporation tesla instinct cortex neoverse", ""},
    {"graphics processor series generation design with neo oam", ""},
    {"geforce", "rtx gtx gts gt mx"},
    {"radeon", "rx r[579] hd pro instinct"},
    {"pro", "w[0-9][0-9][0-9][0-9]*"},
    {"rtx", "a[0-9][0-9][0-9][0-9]"},
    {"core", "i[3579] ultra"},
    {"[0-9]*th", "gen"},
    {"gen", "intel core"},
    {"r[0-9]p[0-9] m[cp][0-9] m[cp][0-9][0-9]", ""},  // a Mali's revision and cores, which Mesa leaves out
}};

bool is_filler(const NameWords& words, size_t at) {
  if (words[at] == "gpu") return has_any(words, "laptop arc");
  if (words[at] == "cpu") return has_any(words, "intel xeon core i[3579]");
  return std::ranges::any_of(kFillers, [&](const Filler& filler) {
    return is_among(words[at], filler.words) &&
           (filler.before.empty() || (at + 1 < words.size() && is_among(words[at + 1], filler.before)));
  });
}

// Joins the words of a name that identify its model, so that different drivers' names for it give one key.
std::string key_of_name(const std::string& model) {
  constexpr size_t kLongestProductName = 200;
  if (model.size() > kLongestProductName) return lower_case(model);
  const NameWords words = hardware::words_of(product_name(model));
  std::string key;
  for (size_t at = 0; at < words.size() && !starts_remark(words, at); ++at) {
    if (!is_filler(words, at)) key += words[at];
  }
  if (is_among(key, "fd[0-9][0-9][0-9]")) return "adreno" + key.substr(2);  // Mesa's name for it
  if (is_among(key, "rtxa[0-9][0-9][0-9][0-9]")) return key.substr(3);
  if (!key.empty()) return key;
  return words.empty() ? model : hardware::plain_name(product_name(model));
}

}  // namespace

std::string Descriptor::model_key() const {
  // Keys are cached, because choosing compares them in its inner loops and a store has few models.
  constexpr size_t kMaxRemembered = 1024;
  thread_local std::map<std::string, std::string> remembered;
  if (remembered.size() > kMaxRemembered) remembered.clear();
  auto found = remembered.find(model);
  if (found == remembered.end()) found = remembered.emplace(model, key_of_name(model)).first;
  const std::string& key = found->second;
  if (key == "adreno") return key + hardware::adreno_number_in(driver).value_or("");
  return key.starts_with("apple") && type == "cpu" ? key + "cpu" : key;  // the chip's GPU has the same name
}

}  // namespace tunefarm

#include "common/hardware/words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/text.h"

namespace tunefarm::hardware {
namespace {

bool is_decimal(char c) { return c >= '0' && c <= '9'; }

// Returns the length in bytes of the trade mark or no-break space that `text` starts with, or 0.
size_t trade_mark_at(std::string_view text) {
  for (const std::string_view mark : {"(r)", "(tm)", "\u00ae", "\u2122", "\u00a0"}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

// Appends `word` to `words`, with a series prefix and a grade suffix split off: "rtx3070ti" becomes three
// words.
void add_parts(std::string_view word, std::vector<std::string>& words) {
  constexpr size_t kFewestDigits = 3;  // Intel's GT2 is one word
  for (const std::string_view series : {"rtx", "gtx", "gts", "gt", "mx", "rx", "wx", "uhd", "hd", "adreno"}) {
    if (word.starts_with(series) && word.size() >= series.size() + kFewestDigits &&
        is_decimal(word[series.size()])) {
      words.emplace_back(series);
      word.remove_prefix(series.size());
    }
  }
  for (const std::string_view grade : {"ti", "super", "xt", "xtx", "gre"}) {
    if (word.ends_with(grade) && word.size() > grade.size() &&
        is_decimal(word[word.size() - grade.size() - 1])) {
      words.emplace_back(word.substr(0, word.size() - grade.size()));
      word = grade;
    }
  }
  if (!word.empty()) words.emplace_back(word);
}

}  // namespace

std::vector<std::string> words_of(std::string_view name, std::string_view kept) {
  std::string text = lower_case(std::string(name));
  for (size_t at = 0; at < text.size(); ++at) {
    std::fill_n(&text[at], trade_mark_at(std::string_view(text).substr(at)), ' ');
    const char c = text[at];
    const bool is_letter = (c >= 'a' && c <= 'z') || static_cast<unsigned char>(c) > 0x7f;
    if (!is_letter && !is_decimal(c) && kept.find(c) == std::string_view::npos) text[at] = ' ';
  }
  std::vector<std::string> words;
  for (const std::string_view word : split(text, ' ')) add_parts(word, words);
  return words;
}

std::string plain_name(std::string_view name, std::string_view kept) {
  return fmt::format("{}", fmt::join(words_of(name, kept), " "));
}

std::string_view without_pocl_prefix(std::string_view name) {
  if (name.starts_with("pthread-") || name.starts_with("cpu-")) {
    name.remove_prefix(name.rfind('-', name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-")) + 1);
  }
  return name;
}

std::optional<std::string> adreno_number_in(std::string_view version) {
  const size_t at = version.rfind("Adreno");
  if (at == std::string_view::npos) return std::nullopt;
  const std::vector<std::string> words = words_of(version.substr(at));
  return words.size() > 1 && is_decimal(words[1][0]) ? std::optional(words[1]) : std::nullopt;
}

}  // namespace tunefarm::hardware

#include <algorithm>

#include "problem/recording/formats.h"

namespace tunefarm::formats {

namespace {

// Replaces NaN, Infinity and -Infinity outside strings with null. Python writes them, but they are not JSON.
std::string with_nulls_for_nans(std::string text) {
  if (text.find("NaN") == std::string::npos && text.find("Infinity") == std::string::npos) return text;
  std::string plain;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && at == start && text.compare(at, word.size(), word) == 0) at += word.size() - 1;
    }
    if (at != start) {
      plain += "null";
      continue;
    }
    plain += text[at];
    if (text[at] == '"') in_string = !in_string;
    if (text[at] == '\\' && at + 1 < text.size()) plain += text[++at];
  }
  return plain;
}

// Returns whether the text is JSON that is valid except that it ends early. Trailing zero bytes, which a
// crash can leave in a file, are ignored.
bool is_json_prefix(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(std::string_view("\0 \r\n", 4)) + 1);
  try {
    return Json::parse(text).is_discarded();
  } catch (const Json::parse_error& error) {
    return error.byte > text.size();
  } catch (const Json::exception&) {
    return false;
  }
}

}  // namespace

Document::Document(std::string text, std::string path)
    : text_(with_nulls_for_nans(std::move(text))), path_(std::move(path)) {
  const Span list = scan();
  if (!list_key_) {
    header_ = parse_json(text_, {path_, 1});
    return;
  }

  // Parse the header with a 0 in place of the long member. Its newlines stay, to keep line numbers right.
  const std::string_view all = text_;
  const auto lines =
      static_cast<size_t>(std::ranges::count(all.substr(list.begin, list.end - list.begin), '\n'));
  const std::string_view tail = all.substr(list.end);
  unclosed_ = unclosed_ || tail.find_first_not_of(" \t\r\n") == std::string_view::npos;
  header_ = parse_json(
      std::string(all.substr(0, list.begin)).append("0").append(lines, '\n').append(unclosed_ ? "}" : tail),
      {path_, 1});
  if (!header_.is_object()) throw InputError({path_, 1}, "it is no JSON object");
  header_.erase(*list_key_);
}

// Finds the long member and its entries by matching brackets, without parsing them, and returns the member's
// span. Its entries lie at depth 2.
Document::Span Document::scan() {
  Span list{};
  Span entry{};
  bool in_list = false;
  std::string_view last_string;
  int depth = 0;
  int line = 1;
  for (size_t at = 0; at < text_.size(); ++at) {
    const char letter = text_[at];
    const bool among_entries = in_list && depth == 2;
    if (among_entries && entry.begin == 0 &&
        std::string_view(" \t\r\n,]}").find(letter) == std::string_view::npos) {
      entry = {at, 0, line};
    }

    if (letter == '\n') {
      ++line;
    } else if (letter == '"') {
      const size_t start = ++at;
      while (at < text_.size() && text_[at] != '"' && text_[at] != '\n') at += text_[at] == '\\' ? 2 : 1;
      if (at + 2 < text_.size() && text_[at] == '\n') {
        throw InputError({path_, line}, "not valid JSON: a quote is not closed");
      }
      last_string = std::string_view(text_).substr(start, at - start);
      if (in_list && depth > 3 && last_string == (list_key_ == "cache" ? "time" : "configuration")) {
        throw InputError({path_, entry.line}, "this entry holds another; a closing brace is missing");
      }
    } else if (letter == '{' || letter == '[') {
      if (++depth == 2 && !list_key_ && last_string == (letter == '{' ? "cache" : "results")) {
        list_key_ = std::string(last_string);
        list.begin = at;
        in_list = true;
      }
    } else if (letter == '}' || letter == ']') {
      --depth;
      if (in_list && (depth == 2 || (depth == 1 && entry.begin != 0))) {
        spans_.push_back({entry.begin, depth == 2 ? at + 1 : at, entry.line});
        entry = {};
      }
      if (among_entries) {
        list.end = at + 1;
        in_list = false;
      }
    }
  }
  if (!in_list) return list;

  // The text ends inside the long member. A killed run leaves the beginning of one entry. Anything else is
  // damage, which is reported because the entries after it would be lost.
  if (entry.begin != 0) {
    const std::string rest = (list_key_ == "cache" ? "{" : "[") + text_.substr(entry.begin);
    if (!is_json_prefix(rest)) parse_json(rest, {path_, entry.line});
  }
  unclosed_ = true;
  return {list.begin, text_.size(), 0};
}

Document::Entry Document::entry(size_t index) const {
  const Span& span = spans_[index];
  const std::string text = text_.substr(span.begin, span.end - span.begin);
  Entry result{std::nullopt, {}, {path_, span.line}};
  if (list_key_ == "cache") {
    Json wrapped = parse_json("{" + text + "}", result.place);
    result.key = wrapped.begin().key();
    result.fields = std::move(wrapped.front());
  } else {
    result.fields = parse_json(text, result.place);
  }
  if (!result.fields.is_object()) throw InputError(result.place, "an entry must be a JSON object");
  return result;
}

}  // namespace tunefarm::formats

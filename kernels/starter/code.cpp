#include "kernels/starter/code.h"

#include <algorithm>

#include "common/text.h"

namespace tunefarm::starter {
namespace {

bool begins_with_digit(const std::string& token) {
  return !token.empty() && token[0] >= '0' && token[0] <= '9';
}

// Returns whether `next` goes on with the operator or the real number that `token` begins.
bool continues(const std::string& token, const std::string& next) {
  constexpr size_t kLongestNumber = 64;
  if (token == ".") return begins_with_digit(next);
  if (begins_with_digit(token) || (token.starts_with('.') && token.size() > 1)) {
    const bool is_after_point =
        token.ends_with('.') && (begins_with_digit(next) || is_one_of(next, "f F h L e E"));
    return token.size() < kLongestNumber && (next == "." || is_after_point);
  }
  return token.size() <= 2 && is_one_of(token + next, "++ -- -> :: += -= *= /= %= &= |= ^= <<= >>=");
}

}  // namespace

bool is_one_of(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' ')) return true;
  }
  return false;
}

void Effort::spend(size_t steps) {
  spent_ += steps;
  if (spent_ > kMaxSteps) give_up();
}

void Effort::give_up() const {
  throw InputError(source_,
                   "with its macros expanded, it is too long or too deeply nested for `init`; put the kernel "
                   "in a file of its own, or write the problem file by hand");
}

Code::Code(const std::vector<std::string>& tokens, Effort& effort) : effort_(effort) {
  constexpr size_t kLongestToken = 1024;
  for (const std::string& token : tokens) {
    if (token.size() > kLongestToken) effort.give_up();
    if (!tokens_.empty() && continues(tokens_.back(), token)) {
      tokens_.back() += token;
    } else {
      tokens_.push_back(token);
    }
  }

  // A bracket that is never closed reaches to the end.
  std::vector<size_t> open;
  for (size_t at = 0; at < size(); ++at) {
    afters_.push_back(at + 1);
    if (is(at, "( [ {")) {
      afters_.back() = size() + 1;
      open.push_back(at);
    } else if (is(at, ") ] }") && !open.empty()) {
      afters_[open.back()] = at + 1;
      open.pop_back();
    }
  }
}

const std::string& Code::operator[](size_t at) const {
  static const std::string nothing;
  effort_.spend(1);
  return at < size() ? tokens_[at] : nothing;
}

bool Code::has(Range range, std::string_view words) const {
  for (size_t at = range.first; at < range.end; ++at) {
    if (is(at, words)) return true;
  }
  return false;
}

size_t Code::after(size_t at) const { return at < size() ? afters_[at] : at + 1; }

size_t Code::after_template_arguments(size_t at) const {
  if ((*this)[at] != "<") return at;
  int depth = 0;
  for (size_t next = at; next < size() && !is(next, "; { } ) ] && || ?"); next = after(next)) {
    const std::string& token = (*this)[next];
    depth += token == "<" ? 1 : token == ">" ? -1 : token == ">>" ? -2 : 0;
    if (depth <= 0) return next + 1;
  }
  return at;
}

size_t Code::find(Range range, std::string_view words) const {
  size_t at = range.first;
  while (at < range.end && !is(at, words)) at = after(at);
  return std::min(at, range.end);
}

std::vector<Range> Code::at_commas(Range list) const {
  std::vector<Range> parts;
  for (size_t first = list.first, at = first; first < list.end;) {
    if (at < list.end && (*this)[at] != ",") {
      at = std::max(after(at), after_template_arguments(at));
      continue;
    }
    parts.push_back({first, std::min(at, list.end)});
    first = ++at;
  }
  return parts;
}

}  // namespace tunefarm::starter

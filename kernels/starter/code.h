#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"

namespace tunefarm::starter {

// Returns whether `word` is in the space-separated list `words`.
bool is_one_of(std::string_view word, std::string_view words);

// The steps that reading one source may take, so that it ends soon on any text.
class Effort {
 public:
  explicit Effort(Place source) : source_(std::move(source)) {}

  // Throws InputError once the steps are used up.
  void spend(size_t steps);
  // Returns whether there is room for work that can be done without.
  [[nodiscard]] bool has_plenty() const { return spent_ < kMaxSteps / 3; }
  [[noreturn]] void give_up() const;

 private:
  static constexpr size_t kMaxSteps = 30'000'000;

  Place source_;
  size_t spent_ = 0;
};

// The indices of some consecutive tokens.
struct Range {
  size_t first = 0;
  size_t end = 0;

  [[nodiscard]] bool empty() const { return first >= end; }
};

// Preprocessed tokens with their brackets paired. Each look at a token is a step of the effort.
class Code {
 public:
  // It joins what the preprocessor keeps apart, such as "+=", "->" and the parts of "0.5f".
  Code(const std::vector<std::string>& tokens, Effort& effort);

  [[nodiscard]] size_t size() const { return tokens_.size(); }
  [[nodiscard]] Effort& effort() const { return effort_; }
  // Returns an empty token for any index outside the code, so that callers may look around freely.
  const std::string& operator[](size_t at) const;
  [[nodiscard]] bool is(size_t at, std::string_view words) const { return is_one_of((*this)[at], words); }
  [[nodiscard]] bool has(Range range, std::string_view words) const;

  // Returns the index after this token, or after its closing bracket if it is "(", "[" or "{".
  [[nodiscard]] size_t after(size_t at) const;
  // Returns what lies between the bracket at `open` and its partner.
  [[nodiscard]] Range inside(size_t open) const { return {open + 1, after(open) - 1}; }
  // Returns the index after the template arguments that begin at `at`, or `at` if none do.
  [[nodiscard]] size_t after_template_arguments(size_t at) const;
  // Returns the index of the first of `words` outside brackets, or the range's end.
  [[nodiscard]] size_t find(Range range, std::string_view words) const;
  // Splits a list at the commas outside brackets and template arguments.
  [[nodiscard]] std::vector<Range> at_commas(Range list) const;

 private:
  std::vector<std::string> tokens_;
  std::vector<size_t> afters_;
  Effort& effort_;
};

}  // namespace tunefarm::starter

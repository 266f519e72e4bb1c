#pragma once

#include <optional>
#include <string>

#include "app/reporter.h"
#include "common/json_value.h"

namespace tunefarm::cli {

// The form in which a command shows its result and its progress.
struct Output {
  bool is_json = false;
  bool has_json_progress = false;

  // Prints the result's view in the chosen form. Both views are functions of the result.
  template <class Result, class TextView, class JsonView>
  void print(const Result& result, const TextView& text_view, const JsonView& json_view) const;
};

void print_text(std::string_view text);
void print_json(const Json& document);

// Returns whether --output is "-", which means standard output.
inline bool is_standard_output(const std::optional<std::string>& output) { return output == "-"; }

// Returns the reporter that writes to the log, on standard error.
const Reporter& log_reporter();

template <class Result, class TextView, class JsonView>
void Output::print(const Result& result, const TextView& text_view, const JsonView& json_view) const {
  if (is_json) return print_json(json_view(result));
  print_text(text_view(result));
}

}  // namespace tunefarm::cli

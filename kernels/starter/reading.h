#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/starter/unit.h"

namespace tunefarm::starter {

// A macro that the source leaves to its caller: it uses the name, but does not define it or only gives it a
// default.
struct Knob {
  enum class Kind : uint8_t {
    kNumber,
    kChoice,  // a switch, or a number that #if tells apart; `choices` has its values
    kText,    // a type or a qualifier; `text` stands in for it

    kDefined  // without it, the source stops at an #error or has no kernel
  };

  std::string name;
  Kind kind = Kind::kNumber;
  std::optional<int64_t> fallback;  // the source's own default
  std::vector<int64_t> choices;     // the default comes first
  std::string text;
  bool is_of_kernel = true;  // the chosen kernel depends on it, and not only others do
};

// A source as its compiler sees it with each knob at its default.
struct Reading {
  std::unique_ptr<const Unit> unit;
  const Function* kernel = nullptr;  // of the unit
  std::vector<Knob> knobs;           // those of all branches that a knob can select
  // These macros are only tested for being defined, as by #ifdef, so no value turns them off.
  std::vector<std::string> only_tested;
};

// Reads a source whose includes are in place. Without a `kernel`, it chooses the first that is no reference
// and takes only what a problem file can pass. Throws InputError at `place` if there is no such kernel.
Reading read_source_for(std::string_view text, Dialect dialect, const std::optional<std::string>& kernel,
                        const Place& place, Effort& effort);

}  // namespace tunefarm::starter

#include "kernels/starter/reading.h"

#include <algorithm>

#include "common/text.h"
#include "kernels/starter/names.h"
#include "problem/c_preprocessor.h"
#include "problem/problem.h"

namespace tunefarm::starter {
namespace {

// The source at one choice of its macros.
struct View {
  Preprocessed text;
  std::unique_ptr<const Unit> unit;
  const Function* kernel = nullptr;

  [[nodiscard]] bool is_usable() const { return kernel != nullptr && !text.has_error; }
};

// All that the views have shown of one macro.
struct Evidence {
  std::optional<int64_t> fallback;
  std::set<int64_t> compared_with;  // in conditions
  std::set<int64_t> ruled_out;      // these values end in an #error, or change the kernel's arguments
  bool is_tested = false;           // by a condition
  bool is_number = false;           // it is computed with, in the code or in a condition
  std::optional<std::string> text;  // what stands in for a type or a qualifier
  bool is_required = false;         // only its being defined matters, and it must be
  bool changes_kernel = false;

  bool operator==(const Evidence&) const = default;
};

// Returns the whole number that a macro's body such as "(16)" or "16u" is.
std::optional<int64_t> whole_number_in(std::string_view body) {
  if (body.starts_with('(') && body.ends_with(')')) body = trimmed(body.substr(1, body.size() - 2));
  return parse_number<uint32_t>(body.substr(0, body.find_last_not_of("uUlL") + 1));
}

bool is_in_capitals(const std::string& name) {
  return std::ranges::none_of(name, [](unsigned char letter) { return std::islower(letter) != 0; });
}

// Returns whether one list of arguments fits both kernels. The vectors of a buffer may differ in width.
bool take_same_arguments(const Function& one, const Function& other) {
  return one.name == other.name &&
         std::ranges::equal(one.formals, other.formals, [](const Variable& left, const Variable& right) {
           return left.type.element == right.type.element && left.is_pointer == right.is_pointer &&
                  (left.is_pointer || left.type.lanes == right.type.lanes);
         });
}

// Returns how much speaks against a kernel as the one to tune.
int drawbacks_of(const Function& kernel) {
  const bool has_unknown_type = std::ranges::any_of(
      kernel.formals, [](const Variable& formal) { return !formal.type.can_be_passed(formal.is_pointer); });
  return (suggests_reference(kernel.name) ? 2 : 0) + (has_unknown_type ? 1 : 0);
}

size_t buffers_used_in(const View& view) {
  return std::ranges::count_if(view.kernel->formals, [&](const Variable& formal) {
    return formal.is_pointer && !formal.is_local && view.unit->code().has(view.kernel->body, formal.name);
  });
}

// Returns the values at which it is worth reading the source, with the default first.
std::vector<int64_t> values_to_read_at(const std::string& name, const Evidence& evidence) {
  std::vector<int64_t> values(evidence.compared_with.begin(), evidence.compared_with.end());
  const auto add = [&](int64_t value) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  };
  if (evidence.is_number) {
    std::erase(values, 0);
    add(1);
  } else if (values.empty() || values.back() <= 1) {
    values = {0, 1};
  } else if (suggests_tuning(name)) {
    // A width of 1 reaches the #else, and is the safest default.
    if (std::ranges::count(values, 1) == 0) values.insert(values.begin(), 1);
  } else {
    add(0);  // It reaches the #else of a chain of modes.
  }
  if (evidence.fallback) {
    std::erase(values, *evidence.fallback);
    values.insert(values.begin(), *evidence.fallback);
  }
  const int64_t first = values[0];
  std::erase_if(values, [&](int64_t value) { return evidence.ruled_out.contains(value); });
  return values.empty() ? std::vector{first} : values;
}

// Finds a source's knobs. It reads the source with each at its default, and then with each other value that
// a condition tells apart, since a branch may use knobs of its own. That goes on until nothing new shows.
class KnobFinder {
 public:
  KnobFinder(std::string_view text, Dialect dialect, std::optional<std::string> kernel, Effort& effort)
      : text_(predefined_macros(dialect).append(text)),
        dialect_(dialect),
        wanted_(std::move(kernel)),
        effort_(effort) {}

  // Returns the view at the defaults.
  View explore() {
    constexpr int kMaxRounds = 12;
    for (int round = 0;; ++round) {
      const MacroValues defaults = default_values();
      View usual = view_at(defaults);
      const std::map<std::string, Evidence> before = evidence_;
      learn_from(usual);
      const bool is_last = round == kMaxRounds || !effort_.has_plenty();
      if (!is_last && default_values() == defaults) {
        if (usual.is_usable()) {
          read_other_branches(usual, defaults);
        } else {
          look_for_usable_defaults(usual, defaults);
        }
      }
      if (is_last || evidence_ == before) return usual;
    }
  }

  [[nodiscard]] std::vector<Knob> knobs_of(const View& usual) const {
    const std::vector<std::string> tokens = usual.unit->tokens_reached_from(*usual.kernel);
    const std::set<std::string> of_kernel(tokens.begin(), tokens.end());
    std::set<std::string> of_functions;
    for (const Function& function : usual.unit->functions()) {
      for (size_t at = function.head.first; at < function.body.end; ++at)
        of_functions.insert(usual.unit->code()[at]);
    }

    std::vector<Knob> knobs;
    for (const std::string& name : used_) {
      const Evidence& evidence = evidence_.at(name);
      Knob& knob = knobs.emplace_back(Knob{.name = name, .fallback = evidence.fallback});
      const bool is_of_others = of_functions.contains(name) || evidence.is_tested;
      knob.is_of_kernel = of_kernel.contains(name) || evidence.changes_kernel || !is_of_others;
      const bool is_switch = suggests_switch(name) && evidence.fallback.value_or(0) <= 1;
      if (evidence.is_required || evidence.text) {
        knob.kind = evidence.text ? Knob::Kind::kText : Knob::Kind::kDefined;
        knob.text = evidence.text.value_or("");
      } else if (!evidence.is_number || (is_switch && !evidence.is_tested)) {
        knob.kind = Knob::Kind::kChoice;
        knob.choices = values_to_read_at(name, {.fallback = evidence.fallback,
                                                .compared_with = evidence.compared_with,
                                                .ruled_out = evidence.ruled_out});
      } else if (!evidence.ruled_out.empty()) {
        knob.fallback = values_to_read_at(name, evidence)[0];
      }
    }
    return knobs;
  }

  [[nodiscard]] std::vector<std::string> only_tested_in(const View& usual) const {
    std::vector<std::string> names;
    for (const std::string& name : usual.text.asked_for) {
      const bool is_guard =
          name.substr(0, name.find_last_not_of('_') + 1).ends_with("_H") || name.starts_with("TUNEFARM_");
      if (!is_guard && !is_built_in(name, dialect_) && !usual.text.defaults.contains(name))
        names.push_back(name);
    }
    return names;
  }

 private:
  [[nodiscard]] View view_at(const MacroValues& values) const {
    constexpr size_t kCharactersInAStep = 2;
    effort_.spend(text_.size() / kCharactersInAStep);
    std::optional<Preprocessed> text = preprocessed_with(text_, values);
    if (!text) effort_.give_up();
    effort_.spend(text->steps);

    View view{.unit = std::make_unique<const Unit>(text->tokens, dialect_, effort_)};
    view.text = std::move(*text);
    for (const Function& function : view.unit->functions()) {
      if (!function.is_kernel ||
          (wanted_ && *wanted_ != function.name && *wanted_ != function.scope + function.name))
        continue;
      if (view.kernel == nullptr || drawbacks_of(function) < drawbacks_of(*view.kernel))
        view.kernel = &function;
    }
    return view;
  }

  [[nodiscard]] MacroValues default_values() const {
    MacroValues values;
    for (const auto& [name, evidence] : evidence_) {
      values[name] = evidence.text          ? *evidence.text
                     : evidence.is_required ? "1"
                                            : std::to_string(values_to_read_at(name, evidence)[0]);
    }
    return values;
  }

  Evidence& evidence_of_used(const std::string& name) {
    if (std::ranges::count(used_, name) == 0) used_.push_back(name);
    if (used_.size() > kMaxParameters / 2) effort_.give_up();
    return evidence_[name];
  }

  void learn_from_condition(const std::vector<std::string>& condition) {
    constexpr size_t kMaxValuesOfAChoice = 16;
    const auto token = [&](size_t at) { return at < condition.size() ? condition[at] : ""; };
    for (size_t at = 0; at < condition.size(); ++at) {
      if (!is_identifier(condition[at]) || is_built_in(condition[at], dialect_) || token(at + 1) == "(")
        continue;
      Evidence& evidence = evidence_of_used(condition[at]);
      evidence.is_tested = true;
      // A macro's body is often in brackets, which come between it and its operator.
      const size_t gap = token(at - 1) == "(" && token(at + 1) == ")" ? 2 : 1;
      for (const auto& [operation, operand] : {std::pair(token(at + gap), token(at + gap + 1)),
                                               std::pair(token(at - gap), token(at - gap - 1))}) {
        if (!is_one_of(operation, "== != < > <= >= + - * / % << >> &")) continue;
        const std::optional<int64_t> number = whole_number_in(operand);
        if (number && evidence.compared_with.size() < kMaxValuesOfAChoice)
          evidence.compared_with.insert(*number);
        const bool is_test_for_zero = operation == ">" && number == 0;
        if (!is_one_of(operation, "== !=") && !is_test_for_zero) evidence.is_number = true;
      }
    }
  }

  void learn_from(const View& view) {
    for (const auto& [name, body] : view.text.defaults) {
      const std::optional<int64_t> number = whole_number_in(body);
      if (number && !is_built_in(name, dialect_) && !is_one_of(name, "TRUE FALSE"))
        evidence_[name].fallback = number;
    }
    for (const std::vector<std::string>& condition : view.text.conditions) learn_from_condition(condition);
    for (const auto& [name, use, stand_in] : view.unit->undeclared()) {
      // A header that is left to the compiler declares types too, though seldom in capitals.
      const bool is_text = use == Undeclared::Use::kType || use == Undeclared::Use::kQualifier;
      const bool may_be_of_header = view.text.has_include && is_text && !is_in_capitals(name);
      if (may_be_of_header) continue;
      Evidence& evidence = evidence_of_used(name);
      evidence.is_number = evidence.is_number || use == Undeclared::Use::kNumber;
      if (is_text && !evidence.text) evidence.text = stand_in;
    }
  }

  // Returns each way to give one tested macro another value than its default.
  [[nodiscard]] std::vector<std::pair<std::string, int64_t>> alternatives() const {
    std::vector<std::pair<std::string, int64_t>> all;
    for (const std::string& name : used_) {
      const Evidence& evidence = evidence_.at(name);
      if (!evidence.is_tested || evidence.text || evidence.is_required) continue;
      const std::vector<int64_t> values = values_to_read_at(name, evidence);
      for (size_t each = 1; each < values.size(); ++each) all.emplace_back(name, values[each]);
    }
    return all;
  }

  [[nodiscard]] View view_with(MacroValues values, const std::string& name, int64_t value) const {
    values[name] = std::to_string(value);
    return view_at(values);
  }

  // Returns whether the view lacks a type that the usual one has, as where no branch of a chain is taken.
  [[nodiscard]] bool lacks_a_type(const View& view) const {
    return std::ranges::any_of(view.unit->undeclared(), [&](const Undeclared& each) {
      return each.use == Undeclared::Use::kType && !view.text.has_include && !evidence_.contains(each.name);
    });
  }

  void read_other_branches(const View& usual, const MacroValues& defaults) {
    const std::vector<std::string> usual_tokens = usual.unit->tokens_reached_from(*usual.kernel);
    for (const auto& [name, value] : alternatives()) {
      if (!effort_.has_plenty() || !read_.emplace(name, value).second) continue;
      const View other = view_with(defaults, name, value);
      if (!other.is_usable() || !take_same_arguments(*usual.kernel, *other.kernel) || lacks_a_type(other)) {
        evidence_[name].ruled_out.insert(value);
        continue;
      }
      learn_from(other);
      // The counts are guessed at the defaults, so those should reach every buffer.
      if (!evidence_[name].fallback && buffers_used_in(other) > buffers_used_in(usual))
        evidence_[name].fallback = value;
      const bool has_other_formals = !std::ranges::equal(
          usual.kernel->formals, other.kernel->formals, {},
          [](const Variable& each) { return each.type.lanes; },
          [](const Variable& each) { return each.type.lanes; });
      if (has_other_formals || other.unit->tokens_reached_from(*other.kernel) != usual_tokens)
        evidence_[name].changes_kernel = true;
    }
  }

  // Looks for one macro with which, or with another value of which, the source has the kernel and no #error.
  void look_for_usable_defaults(const View& usual, const MacroValues& defaults) {
    for (const auto& [name, value] : alternatives()) {
      if (!effort_.has_plenty() || !view_with(defaults, name, value).is_usable()) continue;
      Evidence& evidence = evidence_[name];
      for (const int64_t earlier : values_to_read_at(name, evidence)) {
        if (earlier == value) return;
        evidence.ruled_out.insert(earlier);
      }
    }
    for (const std::string& name : only_tested_in(usual)) {
      if (!effort_.has_plenty()) return;
      const View other = view_with(defaults, name, 1);
      if (!other.is_usable()) continue;
      learn_from(other);
      if (!evidence_.contains(name)) evidence_of_used(name).is_required = true;
      return;
    }
  }

  std::string text_;
  Dialect dialect_;
  std::optional<std::string> wanted_;
  Effort& effort_;
  std::map<std::string, Evidence> evidence_;  // also of macros with a default that nothing uses
  std::vector<std::string> used_;             // in the order in which they were met
  std::set<std::pair<std::string, int64_t>> read_;
};

}  // namespace

Reading read_source_for(std::string_view text, Dialect dialect, const std::optional<std::string>& kernel,
                        const Place& place, Effort& effort) {
  KnobFinder finder(text, dialect, kernel, effort);
  View usual = finder.explore();
  if (usual.kernel == nullptr) {
    std::vector<std::string> known;
    for (const Function& function : usual.unit->functions()) {
      if (function.is_kernel) known.push_back(function.name);
    }
    if (known.empty()) throw InputError(place, "it defines no __kernel or __global__ function");
    throw InputError(place, unknown_name("kernel", kernel.value(), known));
  }
  Reading reading{
      .kernel = usual.kernel, .knobs = finder.knobs_of(usual), .only_tested = finder.only_tested_in(usual)};
  reading.unit = std::move(usual.unit);
  return reading;
}

}  // namespace tunefarm::starter

#include "choice/chain.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "choice/candidates.h"
#include "choice/device_groups.h"
#include "choice/stages.h"
#include "common/backend_traits.h"
#include "common/text.h"

namespace tunefarm {
namespace {

// Answers one question by walking the table of decisions, and explains each verdict. header/chooser.c is the
// same walk in C. Each try_ method returns true once there is an answer.
class Walk {
 public:
  Walk(const Catalog& catalog, const Question& question, const Objection& objection)
      : inquiry_(catalog, question),
        objection_(objection),
        choice_{.device = inquiry_.device, .sizes = inquiry_.sizes} {}

  Choice run() {
    for (const Stage& stage : decisions::kStages) {
      if (!stage.applies_to(inquiry_.device)) {
        explain_unless_explained("generation", "unknown, so that no other device can speak for this one");
      } else if (try_stage(stage)) {
        break;
      }
    }
    return std::move(choice_);
  }

 private:
  using Stage = decisions::Stage;

  bool try_stage(const Stage& stage) {
    const auto offer = [&](decisions::Candidate candidate) {
      return try_candidate(stage, std::move(candidate));
    };
    bool has_rows = false;
    for (const decisions::Step& step : decisions::steps_of(stage, inquiry_)) {
      for (const size_t row : step.select_rows(inquiry_.sizes)) {
        has_rows = true;
        if (step.rows[row].branch_at(inquiry_.sizes).ranking(offer)) return true;
      }
    }
    if (stage.kind == Stage::Kind::kPins) choice_.passes_over_pin = has_rows;
    explain_lack_of_answer(stage, has_rows);
    return false;
  }

  // Accepts or refuses a candidate. A configuration that was met before is refused without an explanation.
  bool try_candidate(const Stage& stage, decisions::Candidate candidate) {
    candidate.judge_verification_at(inquiry_.sizes);
    const Config& config = candidate.answer.config;
    if (!met_.insert(config_key(config)).second) return false;
    if (const std::optional<std::string> reason = why_refused(candidate)) {
      explain(name_of(stage),
              fmt::format("not {} ({}): {}", candidate.description, in_brief(config), *reason));
      return false;
    }
    explain(name_of(stage), std::move(candidate.description));
    choice_.answer = std::move(candidate.answer);
    return true;
  }

  // Returns the first reason against a candidate, if there is one. The caller is asked last, as its test may
  // build the variant.
  [[nodiscard]] std::optional<std::string> why_refused(const decisions::Candidate& candidate) const {
    if (auto reason = inquiry_.why_unfit(candidate.answer.config)) return reason;
    for (const decisions::Restriction& restriction : candidate.restrictions) {
      if (restriction.holds_at(inquiry_.sizes)) return restriction.reason;
    }
    return objection_ ? objection_(candidate.answer) : std::nullopt;
  }

  // Explains why a stage gave no answer, where its refusals do not.
  void explain_lack_of_answer(const Stage& stage, bool has_rows) {
    const char* name = name_of(stage);
    switch (stage.kind) {
      case Stage::Kind::kPins:
        if (!has_rows) explain(name, "none for this model and size");
        break;
      case Stage::Kind::kOwnResults:
        if (!stage.is_of_earlier_source) break;
        explain_unless_explained(
            name, inquiry_.device.has_model() ? "this model has no results" : "no model was named");
        break;
      case Stage::Kind::kLoans:
        if (has_rows) {
          explain(name, fmt::format("nothing more that passed on every {}{} fits this device and size",
                                    group_name(inquiry_.device, stage.match),
                                    stage.is_of_earlier_source ? " with an earlier source" : ""));
        } else if (!stage.is_of_earlier_source) {
          explain(name, fmt::format("no {} was measured", group_name(inquiry_.device, stage.match)));
        }
        break;
      case Stage::Kind::kCompatibility:
        explain(name, "no configuration is left that fits this device and size, and has not failed");
        break;
    }
  }

  static const char* name_of(const Stage& stage) {
    return stage.kind == Stage::Kind::kPins ? "pin" : to_string(stage.match);
  }

  void explain(const char* name, std::string result) { choice_.steps.push_back({name, std::move(result)}); }

  // Adds to the explanation only if it has nothing under this name yet.
  void explain_unless_explained(const char* name, const char* result) {
    if (std::ranges::count(choice_.steps, name, &Choice::Step::name) == 0) explain(name, result);
  }

  const Inquiry inquiry_;
  const Objection& objection_;
  Choice choice_;
  std::set<std::string> met_;  // by config_key()
};

}  // namespace

const char* to_string(Match match) {
  constexpr std::array<const char*, 5> kNames{"exact", "generation", "vendor", "type", "compatibility"};
  return kNames.at(static_cast<size_t>(match));
}

std::optional<std::string> why_never_on(const Catalog& catalog, const Descriptor& device) {
  if (!catalog.problem) return std::nullopt;
  const Problem& problem = *catalog.problem;
  const auto is_of_vendor = [&](const Profile& profile) { return profile.device.vendor == device.vendor; };
  const BackendTraits* backend = find_backend_traits(problem.backend());
  if (backend != nullptr && !backend->may_drive(device) &&
      std::ranges::none_of(catalog.profiles, is_of_vendor))
    return fmt::format("'{}' is for {}, which {} does not run", catalog.name, backend->title,
                       trimmed(device.label()));
  if (problem.runs_programs() && device.type != "unknown") return problem.device_need()->why_not_on(device);
  return problem.module() ? problem.why_not_on(device) : std::nullopt;
}

bool needs_no_measurements(const Choice& choice) {
  const std::optional<Answer>& answer = choice.answer;
  return answer && answer->profile != nullptr && !answer->is_pinned && !choice.passes_over_pin &&
         answer->size_was_tuned && answer->stale.empty() && decisions::is_trusted_alone(*answer->profile);
}

Choice choose(const Catalog& catalog, const Question& question, const Objection& objection) {
  return Walk(catalog, question, objection).run();
}

}  // namespace tunefarm

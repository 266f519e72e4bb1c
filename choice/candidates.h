#pragma once

#include <vector>

#include "choice/decision_table.h"
#include "choice/size_evidence.h"

// The candidates that each kind of row proposes, with their evidence and their restrictions. Each visit_
// function works as a Ranking does: it shows them best first, and returns whether the visitor stopped at one.
namespace tunefarm::decisions {

// Returns the restriction of a configuration that has failed at derived sizes, or nothing if it has not.
std::optional<Restriction> restriction_by_failures(const Inquiry& inquiry, const SizeEvidence& evidence);

// Shows a pin's configuration, unless it rests on nothing that the inquiry can use.
bool visit_pin(const Inquiry& inquiry, const Pin& pin, const Visitor& visit);

// Shows a portfolio's variants, as one branch of its rule ranks them.
bool visit_portfolio(const Inquiry& inquiry, const Portfolio& portfolio, size_t branch, const Visitor& visit);

// Shows a profile's winner, and then its runners-up. Their answers name `nearest_portfolio`, which may be
// null.
bool visit_finalists(const Inquiry& inquiry, const Profile& profile, const Portfolio* nearest_portfolio,
                     const Visitor& visit);

// Shows the configurations with the smallest worst-case slowdown on a group, which must not be empty.
bool visit_loans(const Inquiry& inquiry, const std::vector<const Measurements*>& group, Match match,
                 const Visitor& visit);

// Shows the configurations of compatible_configs().
bool visit_compatible(const Inquiry& inquiry, const Visitor& visit);

// Returns whether the profile can be trusted without other measurements: it was verified, or has no source.
// One that was tuned without verification may be wrong in ways that other campaigns have seen.
inline bool is_trusted_alone(const Profile& profile) {
  return profile.verified || !profile.source_hash.exists();
}

}  // namespace tunefarm::decisions

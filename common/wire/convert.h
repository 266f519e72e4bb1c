#pragma once

#include "common/profile.h"
#include "common/wire/records.pb.h"
#include "problem/problem.h"

// These functions convert between the domain's types and their protobuf form. Reading throws MalformedRecord
// for a value that no release writes.
namespace tunefarm {

// Thrown for a stored record or a peer's message that is damaged or not allowed.
class MalformedRecord : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

wire::Settings to_wire(const Config& config);
wire::Settings to_wire(const Sizes& sizes);
wire::Device to_wire(const Descriptor& device);
wire::Timing to_wire(const Timing& timing);
wire::CheckRecord to_wire(const CheckRecord& check);
CheckRecord from_wire(const wire::CheckRecord& record);
wire::Sanitizing to_wire(const Sanitizing& sanitizing);
Sanitizing from_wire(const wire::Sanitizing& record);
wire::Assurance to_wire(const Assurance& assurance);
Assurance from_wire(const wire::Assurance& record);

wire::Outcome to_wire(const Outcome& outcome);
wire::Verification to_wire(const Verification& verification);
Verification from_wire(const wire::Verification& verification);
wire::Profile to_wire(const Profile& profile);
wire::Candidate to_wire(const Profile::Candidate& runner_up);
wire::Candidate to_wire(const RunCandidate& candidate);
wire::Pin to_wire(const Pin& pin);
wire::Portfolio to_wire(const Portfolio& portfolio);
wire::Problem to_wire(const Problem& problem);
wire::Run run_record(const std::string& id, const Descriptor& device, const Sizes& sizes,
                     const std::vector<Axis>& axes);

// Returns "worker", "submitter" or "reader".
const char* role_name(wire::Member::Role role);

Value value_from(const wire::Setting& setting);
Config config_from(const wire::Settings& settings);
Sizes sizes_from(const wire::Settings& settings);
Descriptor from_wire(const wire::Device& device);
Axis from_wire(const wire::Axis& axis);
Timing from_wire(const wire::Timing& timing);
Outcome from_wire(const wire::Outcome& outcome);
Profile from_wire(const wire::Profile& profile);
Profile::Candidate from_wire(const wire::Candidate& runner_up);
RunCandidate run_candidate_from(const wire::Candidate& candidate);
Pin from_wire(const wire::Pin& pin);
Portfolio from_wire(const wire::Portfolio& portfolio);
// Loads the problem, so it may throw InputError.
Problem from_wire(const wire::Problem& problem, bool reads_data = true);

}  // namespace tunefarm

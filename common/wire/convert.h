#pragma once

#include "common/problem/problem.h"
#include "common/profile.h"
#include "common/wire/records.pb.h"

// Between the model and its protobuf form. Reading throws MalformedRecord for what no release writes.
namespace tunefarm {

class MalformedRecord : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

wire::Settings to_wire(const Config& config);
wire::Settings to_wire(const Sizes& sizes);
wire::Device to_wire(const Descriptor& device);
wire::Timing to_wire(const Timing& timing);
wire::Outcome to_wire(const Outcome& outcome);
wire::Profile to_wire(const Profile& profile);
wire::Problem to_wire(const Problem& problem);
wire::Run run_record(const std::string& id, const Descriptor& device, const Sizes& sizes,
                     const std::vector<Axis>& axes);

// "worker", "submitter" or "reader".
const char* role_name(wire::Member::Role role);

Config config_from(const wire::Settings& settings);
Sizes sizes_from(const wire::Settings& settings);
Descriptor from_wire(const wire::Device& device);
Axis from_wire(const wire::Axis& axis);
Timing from_wire(const wire::Timing& timing);
Outcome from_wire(const wire::Outcome& outcome);
Profile from_wire(const wire::Profile& profile);
// Loads the problem, so it may throw InputError.
Problem from_wire(const wire::Problem& problem);

}  // namespace tunefarm

#include "common/wire/convert.h"

namespace tunefarm {

wire::CheckRecord to_wire(const CheckRecord& check) {
  wire::CheckRecord record;
  if (check.coverage.condition) record.set_size_condition(*check.coverage.condition);
  for (const Sizes& sizes : check.coverage.passed) *record.add_passed_sizes() = to_wire(sizes);
  for (const Sizes& sizes : check.coverage.failed) *record.add_failed_sizes() = to_wire(sizes);
  record.mutable_other_inputs()->Add(check.other_inputs.begin(), check.other_inputs.end());
  if (check.floor) {
    record.set_floor_ms(check.floor->time_ms);
    record.set_floor_limit(check.floor->limit);
  }
  return record;
}

CheckRecord from_wire(const wire::CheckRecord& record) {
  CheckRecord check{.other_inputs = {record.other_inputs().begin(), record.other_inputs().end()}};
  if (record.has_size_condition()) check.coverage.condition = record.size_condition();
  for (const wire::Settings& sizes : record.passed_sizes())
    check.coverage.passed.push_back(sizes_from(sizes));
  for (const wire::Settings& sizes : record.failed_sizes())
    check.coverage.failed.push_back(sizes_from(sizes));
  if (record.has_floor_ms()) check.floor = {record.floor_ms(), record.floor_limit()};
  return check;
}

wire::Sanitizing to_wire(const Sanitizing& sanitizing) {
  wire::Sanitizing record;
  record.set_has_run(sanitizing.has_run);
  record.set_remark(sanitizing.remark);
  return record;
}

Sanitizing from_wire(const wire::Sanitizing& record) { return {record.has_run(), record.remark()}; }

wire::Assurance to_wire(const Assurance& assurance) {
  wire::Assurance record;
  record.set_reference(static_cast<uint32_t>(assurance.reference));
  *record.mutable_inputs() = to_wire(Config(assurance.inputs.begin(), assurance.inputs.end()));
  if (assurance.check) *record.mutable_check() = to_wire(*assurance.check);
  if (assurance.sanitizing) *record.mutable_sanitizing() = to_wire(*assurance.sanitizing);
  if (assurance.doubt) record.set_doubt(*assurance.doubt);
  return record;
}

Assurance from_wire(const wire::Assurance& record) {
  if (record.reference() > static_cast<uint32_t>(Assurance::Reference::kFiles))
    throw MalformedRecord("a profile's kind of reference is unknown");
  Assurance assurance{.reference = static_cast<Assurance::Reference>(record.reference())};
  for (const wire::Setting& input : record.inputs().items()) assurance.inputs[input.name()] = input.text();
  if (record.has_check()) assurance.check = from_wire(record.check());
  if (record.has_sanitizing()) assurance.sanitizing = from_wire(record.sanitizing());
  if (record.has_doubt()) assurance.doubt = record.doubt();
  return assurance;
}

}  // namespace tunefarm

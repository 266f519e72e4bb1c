#include "common/wire/convert.h"

#include <cmath>

#include "common/text.h"

namespace tunefarm {

const char* role_name(wire::Member::Role role) {
  if (role == wire::Member::WORKER) return "worker";
  return role == wire::Member::SUBMITTER ? "submitter" : "reader";
}

wire::Settings to_wire(const Config& config) {
  wire::Settings settings;
  for (const auto& [name, value] : config) {
    wire::Setting& item = *settings.add_items();
    item.set_name(name);
    if (value.kind() == Value::Kind::kBoolean) {
      item.set_boolean(value.truth());
    } else if (value.is_integer()) {
      item.set_integer(value.integer());
    } else if (value.is_number()) {
      item.set_real(value.number());
    } else {
      item.set_text(value.macro());
    }
  }
  return settings;
}

Value value_from(const wire::Setting& setting) {
  if (setting.has_boolean()) return Value(setting.boolean());
  if (setting.has_integer()) return Value(setting.integer());
  if (setting.has_real()) return Value(setting.real());
  if (setting.has_text()) return Value(setting.text());
  throw MalformedRecord("a setting has no value");
}

Config config_from(const wire::Settings& settings) {
  Config config;
  for (const wire::Setting& item : settings.items()) config.emplace_back(item.name(), value_from(item));
  return config;
}

wire::Settings to_wire(const Sizes& sizes) { return to_wire(Config(sizes.begin(), sizes.end())); }

Sizes sizes_from(const wire::Settings& settings) {
  Sizes sizes;
  for (const wire::Setting& item : settings.items()) sizes[item.name()] = item.integer();
  return sizes;
}

wire::Device to_wire(const Descriptor& device) {
  wire::Device record;
  record.set_vendor(device.vendor);
  record.set_type(device.type);
  record.set_generation(device.generation);
  record.set_model(device.model);
  record.set_backend(device.backend);
  record.set_driver(device.driver);
  Sizes limits;
  for (const auto& [name, member] : named_limits()) limits[name] = device.limits.*member;
  *record.mutable_limits() = to_wire(limits);
  if (!device.figures.empty())
    *record.mutable_figures() = to_wire(Config(device.figures.begin(), device.figures.end()));
  return record;
}

Descriptor from_wire(const wire::Device& device) {
  Descriptor result{device.vendor(),
                    device.type(),
                    device.generation(),
                    device.model(),
                    device.backend(),
                    device.driver(),
                    {}};
  Sizes limits = sizes_from(device.limits());
  for (const auto& [name, member] : named_limits()) result.limits.*member = limits[name];
  for (const wire::Setting& figure : device.figures().items()) result.figures[figure.name()] = figure.real();
  return result;
}

wire::Timing to_wire(const Timing& timing) {
  wire::Timing record;
  record.set_time_ms(timing.time_ms);
  record.set_low_ms(timing.low_ms);
  record.set_high_ms(timing.high_ms);
  record.set_energy_mj(timing.energy_mj.value_or(0));
  record.set_cost(timing.cost.value_or(0));
  if (timing.clock_mhz) record.set_clock_mhz(*timing.clock_mhz);
  if (!timing.metrics.empty())
    *record.mutable_metrics() = to_wire(Config(timing.metrics.begin(), timing.metrics.end()));
  record.mutable_samples_ms()->Add(timing.samples_ms.begin(), timing.samples_ms.end());
  return record;
}

Timing from_wire(const wire::Timing& timing) {
  if (!(timing.time_ms() > 0) || std::isinf(timing.time_ms())) {
    throw MalformedRecord("a time is not positive and finite");
  }
  if (!(timing.energy_mj() >= 0 && timing.cost() >= 0) || std::isinf(timing.energy_mj() + timing.cost()))
    throw MalformedRecord("an energy is negative or not finite");
  if (timing.has_clock_mhz() && (!(timing.clock_mhz() > 0) || std::isinf(timing.clock_mhz())))
    throw MalformedRecord("a clock is not positive and finite");
  Metrics metrics;
  for (const wire::Setting& metric : timing.metrics().items()) metrics[metric.name()] = metric.real();
  return {timing.time_ms(),
          timing.low_ms(),
          timing.high_ms(),
          {timing.samples_ms().begin(), timing.samples_ms().end()},
          stored_figure(timing.energy_mj()),
          stored_figure(timing.cost()),
          std::move(metrics),
          timing.has_clock_mhz() ? std::optional(timing.clock_mhz()) : std::nullopt};
}

wire::Outcome to_wire(const Outcome& outcome) {
  wire::Outcome record;
  record.set_status(static_cast<wire::Outcome::Status>(outcome.status));
  if (outcome.timing) *record.mutable_timing() = to_wire(*outcome.timing);
  record.set_evidence(outcome.evidence);
  if (outcome.cutoff_ms) record.set_cutoff_ms(*outcome.cutoff_ms);
  if (outcome.compile_limit_s) record.set_compile_limit_s(*outcome.compile_limit_s);
  if (outcome.launch_limit_s) record.set_launch_limit_s(*outcome.launch_limit_s);
  if (outcome.misfit_launch) record.set_misfit_launch(*outcome.misfit_launch);
  if (!outcome.resources.empty()) *record.mutable_resources() = to_wire(outcome.resources);
  if (!outcome.conditions.empty()) *record.mutable_conditions() = to_wire(outcome.conditions);
  record.set_extras(outcome.extras);
  record.set_worker(outcome.worker);
  record.set_compile_ms(outcome.compile_ms);
  record.set_timed_from_us(outcome.timed_from_us);
  record.set_timed_until_us(outcome.timed_until_us);
  if (const std::optional<Analysis>& analysis = outcome.analysis) {
    wire::Outcome::Analysis& kept = *record.mutable_analysis();
    *kept.mutable_counters() = to_wire(analysis->counters);
    kept.set_bottleneck(analysis->bottleneck);
    kept.mutable_findings()->Add(analysis->findings.begin(), analysis->findings.end());
    for (const Sizes& sizes : analysis->verified_sizes) *kept.add_verified_sizes() = to_wire(sizes);
  }

  if (outcome.check) *record.mutable_check() = to_wire(*outcome.check);
  if (outcome.sanitizing) *record.mutable_sanitizing() = to_wire(*outcome.sanitizing);
  record.set_awaits_sanitizer(outcome.awaits_sanitizer);
  record.set_is_timed_in_race(outcome.is_timed_in_race);
  if (outcome.hazard) record.set_hazard(static_cast<uint32_t>(*outcome.hazard));
  for (const WrongElement& element : outcome.wrong_elements) {
    wire::Outcome::WrongElement& kept = *record.add_wrong_elements();
    kept.set_argument(element.argument);
    kept.set_index(element.index);
    kept.set_value(element.value);
  }
  return record;
}

Outcome from_wire(const wire::Outcome& outcome) {
  if (outcome.status() == wire::Outcome::UNSPECIFIED || !wire::Outcome::Status_IsValid(outcome.status())) {
    throw MalformedRecord("an outcome has an unknown status");
  }
  Outcome result;
  result.status = static_cast<Status>(outcome.status());
  if (outcome.has_timing()) result.timing = from_wire(outcome.timing());
  result.evidence = outcome.evidence();
  if (outcome.has_cutoff_ms()) result.cutoff_ms = outcome.cutoff_ms();
  if (outcome.has_compile_limit_s()) result.compile_limit_s = outcome.compile_limit_s();
  if (outcome.has_launch_limit_s()) result.launch_limit_s = outcome.launch_limit_s();
  if (outcome.has_misfit_launch()) result.misfit_launch = outcome.misfit_launch();
  result.resources = sizes_from(outcome.resources());
  result.conditions = sizes_from(outcome.conditions());
  result.extras = outcome.extras();
  result.worker = outcome.worker();
  result.compile_ms = outcome.compile_ms();
  result.timed_from_us = outcome.timed_from_us();
  result.timed_until_us = outcome.timed_until_us();
  if (outcome.has_analysis()) {
    const wire::Outcome::Analysis& kept = outcome.analysis();
    result.analysis = {
        config_from(kept.counters()), kept.bottleneck(), {kept.findings().begin(), kept.findings().end()}};
    for (const wire::Settings& sizes : kept.verified_sizes())
      result.analysis->verified_sizes.push_back(sizes_from(sizes));
  }

  if (outcome.has_check()) result.check = from_wire(outcome.check());
  if (outcome.has_sanitizing()) result.sanitizing = from_wire(outcome.sanitizing());
  result.awaits_sanitizer = outcome.awaits_sanitizer();
  result.is_timed_in_race = outcome.is_timed_in_race();
  if (outcome.has_hazard()) {
    if (outcome.hazard() >= hazard_names().size()) throw MalformedRecord("an outcome has an unknown hazard");
    result.hazard = static_cast<Hazard>(outcome.hazard());
  }
  for (const wire::Outcome::WrongElement& element : outcome.wrong_elements())
    result.wrong_elements.push_back({element.argument(), element.index(), element.value()});
  return result;
}

wire::Run run_record(const std::string& id, const Descriptor& device, const Sizes& sizes,
                     const std::vector<Axis>& axes) {
  wire::Run run;
  run.set_id(id);
  *run.mutable_device() = to_wire(device);
  *run.mutable_sizes() = to_wire(sizes);
  for (const Axis& axis : axes) {
    Config values;
    for (const Value& value : axis.values) values.emplace_back("", value);
    wire::Axis& record = *run.add_axes();
    record.set_name(axis.name);
    *record.mutable_values() = to_wire(values);
  }
  return run;
}

Axis from_wire(const wire::Axis& axis) {
  Axis result{axis.name(), {}};
  for (const auto& setting : config_from(axis.values())) result.values.push_back(setting.second);
  return result;
}

wire::Problem to_wire(const Problem& problem) {
  wire::Problem record;
  record.set_folder(problem.files.folder());
  record.set_main(problem.files.main());
  record.set_origin(problem.files.origin.value_or(""));
  for (const auto& [path, entry] : problem.files.entries()) {
    wire::Problem::File& file = *record.add_files();
    file.set_path(path);
    file.set_hash(entry.hash);
    file.set_contents(*entry.contents);
  }
  for (const Sizes& sizes : problem.overrides.sizes) *record.add_sizes() = to_wire(sizes);
  record.set_no_verify(!problem.overrides.verify);
  const Objective& objective = Objective::named(problem.overrides.method.objective);
  record.set_objective(static_cast<uint32_t>(&objective - Objective::built_in().data()));
  record.set_cold_cache(problem.overrides.method.cold_cache);
  record.set_keeps_entry_layouts(problem.overrides.method.keeps_entry_layouts);
  record.set_allows_fp16_accumulation(problem.overrides.method.allows_fp16_accumulation);
  return record;
}

Problem from_wire(const wire::Problem& problem, bool reads_data) {
  ProblemFiles files(problem.folder(), problem.main());
  files.origin = unless_empty(problem.origin());
  for (const wire::Problem::File& file : problem.files()) files.add(file.path(), file.contents());
  ProblemOverrides overrides;
  for (const wire::Settings& sizes : problem.sizes()) overrides.sizes.push_back(sizes_from(sizes));
  overrides.verify = !problem.no_verify();
  overrides.reads_data = reads_data;
  if (problem.objective() >= objective_names().size())
    throw InputError("the problem's objective is unknown to this release");
  overrides.method = {objective_names()[problem.objective()], problem.cold_cache(),
                      problem.keeps_entry_layouts(), problem.allows_fp16_accumulation()};
  return load_problem(std::move(files), overrides);
}

}  // namespace tunefarm

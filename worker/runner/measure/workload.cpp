#include "worker/runner/measure/workload.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/hash.h"
#include "problem/inputs.h"
#include "worker/runner/measure/contents.h"
#include "worker/runner/measure/variant.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm {
namespace {

// Returns the device if a workload's copies should lie on it, and null if they should lie on the host. They
// must leave a quarter of its memory for scratch.
Accelerator* home_of_copies(const Bench& bench, const Footprint& footprint) {
  const std::optional<size_t> memory = bench.accelerator.own_memory_bytes();
  const bool fits =
      memory && !bench.is_low_on_memory && footprint.buffers + footprint.copies <= *memory / 4 * 3;
  return fits ? &bench.accelerator : nullptr;
}

}  // namespace

Footprint::Footprint(const Plan& plan) {
  for (const BoundArgument& argument : plan.arguments) {
    if (!argument.spec->is_shared()) continue;
    buffers += argument.bytes();
    if (argument.spec->fill == Fill::kFile) copies += argument.bytes();
    if (argument.spec->is_checked()) copies += argument.bytes();
  }
}

Workload::Workload(const Bench& bench, std::shared_ptr<const Problem> problem, Sizes sizes, Inputs inputs,
                   const Config& baseline, const Config& variant, const Workload* same_sizes)
    : problem_(std::move(problem)),
      sizes_(std::move(sizes)),
      inputs_(inputs),
      plan_(
          with_inputs(plan_reference(*problem_, sizes_, baseline, bench.device), *problem_, sizes_, inputs)),
      vault_(home_of_copies(bench, Footprint(plan_))) {
  for (size_t index = 0; index < plan_.arguments.size(); ++index) {
    const BoundArgument& argument = plan_.arguments[index];
    if (!argument.spec->is_shared()) continue;
    buffers_.try_emplace(index, bench.accelerator, vault_, argument, index, problem_->files,
                         same_sizes != nullptr ? &same_sizes->buffers_.at(index) : nullptr);
    if (argument.expected_file) {
      expect(index, file_contents(argument, *argument.expected_file, problem_->files));
    }
  }

  if (!problem_->verified) return;
  try {
    learn_from_reference(bench);
  } catch (const VariantFailure& error) {
    // The reference may not compile with the baseline's macros, so try the variant's.
    if (variant == baseline || error.is_machine_bound()) throw;
    plan_.macros = plan_reference(*problem_, sizes_, variant, bench.device).macros;
    learn_from_reference(bench);
  }

  has_new_poison_ = make_poison_differ();
  if (has_new_poison_) learn_from_reference(bench);
}

void Workload::expect(size_t index, const data::Elements& contents) {
  const BoundArgument& output = buffers_.at(index).argument();
  expected_.erase(index);
  const data::Elements copy = vault_.keep(contents, output.traits(), output.count);
  expected_.emplace(index, Expected{copy, atol_of(output, copy)});
}

// Returns the indices of the outputs that the reference gives.
std::vector<size_t> Workload::outputs_of_reference() const {
  std::vector<size_t> indices;
  for (const auto& [index, buffer] : buffers_) {
    if (buffer.argument().is_of_reference()) indices.push_back(index);
  }
  return indices;
}

size_t Workload::bytes_of_reference() const {
  size_t total = 0;
  for (const size_t index : outputs_of_reference()) total += plan_.arguments[index].bytes();
  return total;
}

// Sets the expected outputs from the reference: as another runner of the device has shared them, or by
// running it.
void Workload::learn_from_reference(const Bench& bench) {
  if (!problem_->has_reference()) return;
  bench.phases.enter(Phase::REFERENCE);
  bool has_run = false;
  const auto run_and_offer = [&] {
    const double milliseconds = run_reference(bench);
    has_run = true;
    for (const size_t index : outputs_of_reference()) expect(index, buffers_.at(index).contents());
    std::string offered;
    if (!is_worth_sharing(bench, milliseconds)) return offered;
    for (const size_t index : outputs_of_reference())
      offered += expected_.at(index).contents.first(plan_.arguments[index].bytes());
    return offered;
  };
  const auto take = [&](std::string_view shared) {
    if (has_run) return;
    for (const size_t index : outputs_of_reference()) {
      expect(index, shared);
      shared.remove_prefix(plan_.arguments[index].bytes());
    }
  };
  const std::string key = hash_of(fmt::format("{} {} {} {} {}", problem_->hash, to_string(sizes_),
                                              to_string(inputs_), has_new_poison_, plan_.macros));
  with_reference_outputs(key, bytes_of_reference(), run_and_offer, take);
}

// Runs the reference, which leaves its outputs in the buffers, and returns its milliseconds. A failure
// becomes an InputError, unless it is the machine's, or a compile error in the kernel's own file.
double Workload::run_reference(const Bench& bench) {
  try {
    Variant reference(bench.accelerator, *this, plan_);
    reference.reset();
    const double milliseconds = reference.executable().run_all();
    reference.check_scratch();
    for (const auto& entry : buffers_) entry.second.check_untouched_parts();
    return milliseconds;
  } catch (const VariantFailure& error) {
    const Status status = error.outcome().status;
    const bool shares_source = plan_.source->hash == problem_->source_hash.stored();
    if (error.is_machine_bound() || (shares_source && status == Status::kCompileError)) throw;
    throw ReferenceFailure(
        problem_->kernel()->reference_launches.at(error.outcome().misfit_launch.value_or(0)).place,
        fmt::format("the reference fails at {}: {}", to_string(sizes_), error.what()),
        error.may_have_spoilt_process());
  }
}

// Returns whether the reference's outputs should go to the supervisor, for other runners and for a later
// need. They do where that costs less than running it again. They also do where the default is the reference
// and a second run gives other bits, since all variants must be held against one result.
bool Workload::is_worth_sharing(const Bench& bench, double reference_ms) {
  // Moving outputs takes about this long for each byte. A device with its own memory has one runner, which
  // seldom needs them again, so it must also save a noticeable time.
  constexpr double kMsPerByte = 1e-5;
  constexpr double kNoticeableMs = 1000;
  constexpr size_t kFewBytes = size_t{16} << 20;
  const size_t moved = bytes_of_reference();
  if (moved > kMaxSharedReferenceBytes) return false;
  const bool is_on_host = !bench.accelerator.own_memory_bytes();
  if (is_on_host && moved <= kFewBytes) return true;
  if (reference_ms > kMsPerByte * static_cast<double>(moved) + (is_on_host ? 0 : kNoticeableMs)) return true;
  if (!problem_->is_own_reference()) return false;

  run_reference(bench);
  return std::ranges::any_of(outputs_of_reference(), [&](size_t index) {
    const BoundArgument& output = plan_.arguments[index];
    return data::find_first(data::question_of(data::kUnequal, output.traits()),
                            {buffers_.at(index).contents(), expected_.at(index).contents}, {0, output.count})
        .has_value();
  });
}

// Changes each poison element that equals its expected value, and returns whether there was one. Integers
// have no NaN, so their poison may by chance be the right answer. The reference must then run again, as it
// may instead have left those elements alone.
bool Workload::make_poison_differ() {
  bool changed = false;
  for (const auto& [index, expected] : expected_) {
    GuardedBuffer& buffer = buffers_.at(index);
    if (buffer.argument().traits().is_floating_point || buffer.argument().spec->fill != Fill::kPoison)
      continue;
    changed = buffer.set_initial_apart_from(expected.contents) || changed;
  }
  return changed;
}

Expectation Workload::expectation_of(size_t index) const {
  const GuardedBuffer& buffer = buffers_.at(index);
  const Expected& expected = expected_.at(index);
  return {buffer.argument(), index, buffer.initial(), expected.contents, expected.atol};
}

std::vector<Expectation> Workload::expectations() const {
  std::vector<Expectation> all;
  for (const auto& entry : expected_) all.push_back(expectation_of(entry.first));
  return all;
}

void Workload::verify() const {
  for (const auto& [index, buffer] : buffers_) {
    buffer.check_untouched_parts();
    if (!expected_.contains(index)) continue;
    if (std::optional<Outcome> wrong = compare(expectation_of(index), buffer.contents()))
      throw VariantFailure(std::move(*wrong));
  }
}

}  // namespace tunefarm

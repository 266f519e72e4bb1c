#include "worker/runner/measure/workload.h"

#include <fmt/core.h>

#include "common/hash.h"
#include "problem/inputs.h"
#include "worker/runner/measure/contents.h"
#include "worker/runner/measure/variant.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm {

Workload::Workload(const Bench& bench, std::shared_ptr<const Problem> problem, Sizes sizes, Inputs inputs,
                   const Config& baseline, const Config& variant, const Workload* same_sizes)
    : accelerator_(bench.accelerator),
      problem_(std::move(problem)),
      sizes_(std::move(sizes)),
      inputs_(inputs) {
  Plan plan =
      with_inputs(plan_reference(*problem_, sizes_, baseline, bench.device), *problem_, sizes_, inputs);

  for (size_t index = 0; index < plan.arguments.size(); ++index) {
    const BoundArgument& argument = plan.arguments[index];
    if (!argument.spec->is_shared()) continue;
    buffers_.try_emplace(index, bench.accelerator, argument, index, problem_->files,
                         same_sizes != nullptr ? &same_sizes->buffers_.at(index) : nullptr);
    if (argument.expected_file) {
      expect(index, file_contents(argument, *argument.expected_file, problem_->files));
    }
  }

  if (!problem_->verified) return;
  try {
    run_reference(bench, plan);
  } catch (const VariantFailure& error) {
    // The reference may not compile with the baseline's macros, so try the variant's.
    if (variant == baseline || error.is_machine_bound()) throw;
    plan.macros = plan_reference(*problem_, sizes_, variant, bench.device).macros;
    run_reference(bench, plan);
  }

  has_new_poison_ = make_poison_differ();
  if (has_new_poison_) run_reference(bench, plan);
}

size_t Workload::bytes() const {
  size_t total = 0;
  for (const auto& entry : buffers_) total += entry.second.argument().bytes();
  return total;
}

void Workload::expect(size_t index, std::string_view contents) {
  const BoundArgument& output = buffers_.at(index).argument();
  expected_.insert_or_assign(index, Expected{Mirrored(accelerator_, contents), atol_of(output, contents)});
}

// Sets the expected outputs from the reference, which another runner of the device may have run already.
void Workload::run_reference(const Bench& bench, const Plan& plan) {
  if (!problem_->has_reference()) return;
  bench.phases.enter(Phase::REFERENCE);
  const std::string key = hash_of(fmt::format("{} {} {} {} {}", problem_->hash, to_string(sizes_),
                                              to_string(inputs_), has_new_poison_, plan.macros));
  with_reference_outputs(
      key, bytes(), [&] { return outputs_of_reference(bench, plan); },
      [this](std::string_view outputs) { expect_of_reference(outputs); });
}

// Takes the result of outputs_of_reference() as the expected outputs.
void Workload::expect_of_reference(std::string_view outputs) {
  for (const auto& [index, buffer] : buffers_) {
    if (!buffer.argument().is_of_reference()) continue;
    expect(index, outputs.substr(0, buffer.argument().bytes()));
    outputs.remove_prefix(buffer.argument().bytes());
  }
}

// Runs the reference, and returns its outputs concatenated. A failure becomes an InputError, unless it is the
// machine's, or a compile error in the kernel's own file.
std::string Workload::outputs_of_reference(const Bench& bench, const Plan& plan) {
  try {
    Variant reference(bench.accelerator, *this, plan);
    reference.reset();
    reference.executable().run_all();
    reference.check_scratch();
    std::string outputs;
    for (auto& entry : buffers_) {
      const std::string_view contents = entry.second.read_back(space_);
      if (entry.second.argument().is_of_reference()) outputs += contents;
    }
    return outputs;
  } catch (const VariantFailure& error) {
    const Status status = error.outcome().status;
    const bool shares_source = plan.source->hash == problem_->source_hash.stored();
    if (error.is_machine_bound() || (shares_source && status == Status::kCompileError)) throw;
    throw ReferenceFailure(
        problem_->kernel()->reference_launches.at(error.outcome().misfit_launch.value_or(0)).place,
        fmt::format("the reference fails at {}: {}", to_string(sizes_), error.what()),
        error.may_have_spoilt_process());
  }
}

// Changes each poison element that equals its expected value, and returns whether there was one. Integers
// have no NaN, so their poison may by chance be the right answer. The reference must then run again, as it
// may instead have left those elements alone.
bool Workload::make_poison_differ() {
  bool changed = false;
  for (const auto& [index, expected] : expected_) {
    GuardedBuffer& buffer = buffers_.at(index);
    const ElementTraits& type = buffer.argument().traits();
    if (type.is_floating_point || buffer.argument().spec->fill != Fill::kPoison) continue;
    std::string contents(buffer.initial());
    for (size_t at = 0; at < contents.size(); at += type.bytes) {
      if (contents.compare(at, type.bytes, expected.contents.view(), at, type.bytes) != 0) continue;
      contents[at] = static_cast<char>(~contents[at]);
      changed = true;
    }
    buffer.set_initial(contents);
  }
  return changed;
}

Expectation Workload::expectation_of(size_t index) const {
  const GuardedBuffer& buffer = buffers_.at(index);
  const Expected& expected = expected_.at(index);
  return {buffer.argument(), index, buffer.initial(), expected.contents.view(), expected.atol};
}

std::vector<Expectation> Workload::expectations() const {
  std::vector<Expectation> all;
  for (const auto& entry : expected_) all.push_back(expectation_of(entry.first));
  return all;
}

// Returns whether a comparison on the device finds the buffer right. False is inconclusive.
bool Workload::is_certainly_right(size_t index) {
  GuardedBuffer& buffer = buffers_.at(index);
  if (!buffer.is_certainly_intact()) return false;
  const auto expected = expected_.find(index);
  if (expected == expected_.end()) return true;
  Mirror* mirror = expected->second.contents.mirror();
  return mirror != nullptr && mirror->is_close_to(*buffer.memory(), GuardedBuffer::kGuardBytes,
                                                  buffer.argument(), expected->second.atol);
}

void Workload::forget_mirrors() {
  for (auto& entry : buffers_) entry.second.forget_mirror();
  for (auto& entry : expected_) entry.second.contents.forget_mirror();
}

void Workload::verify() {
  for (auto& [index, buffer] : buffers_) {
    if (is_certainly_right(index)) continue;
    const std::string_view contents = buffer.read_back(space_);
    if (!expected_.contains(index)) continue;
    if (std::optional<Outcome> wrong = compare(expectation_of(index), contents))
      throw VariantFailure(std::move(*wrong));
  }
}

}  // namespace tunefarm

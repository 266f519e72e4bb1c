#include "worker/runner/devices/tensors/session.h"

#include <fmt/format.h>

#include <thread>

#include "backends/sanitizing.h"
#include "problem/inputs.h"
#include "worker/runner/devices/command/failures.h"

namespace tunefarm::tensors {
namespace {

// A vote ends once an answer leads by this many. Those who vote on redrawn inputs have agreed already.
constexpr size_t kLeadOnUsualInputs = 8;
constexpr size_t kLeadOnRedrawnInputs = 3;
// Triton never unloads a program, so the adapter is replaced once it has this many.
constexpr size_t kMaxLoadedPrograms = 5000;
// A vote starts again when a voter kills the adapter, as the answers so far are lost with it.
struct AnswersLost {};

}  // namespace

Json TensorSession::request_about(const Variant& variant, Json request) const {
  request.update({{"call", program().call_at(variant.sizes).file},
                  {"config", json_of(variant.config)},
                  {"inputs", to_string(variant.inputs)}});
  return request;
}

void TensorSession::start_process(PhaseReporter& phases) {
  process_.reset();
  for (const std::string& file : {program().adapter_file, program().subject_file})
    folder_.add(*problem_, file);
  const ForkServer::Way way = fork_server_.way_for(*problem_, phases);
  process_.emplace(adapter_command(program(), way.role), folder_.path(), way.channel);
  try {
    process_->adapter.ask({{"do", "start"}, {"subject", program().subject_file}}, Phase::PREPARING, phases);
  } catch (const std::runtime_error&) {
    process_.reset();
    throw;
  }
}

// A session that was just killed takes a moment to leave an exclusive card, so the next may be refused at
// first.
void TensorSession::start_process_patiently(PhaseReporter& phases) {
  constexpr int kMaxAttempts = 5;
  constexpr std::chrono::milliseconds kInterval(500);
  for (int attempt = 1;; ++attempt) {
    try {
      return start_process(phases);
    } catch (const InputError& error) {
      if (attempt == kMaxAttempts || !command::says_card_is_taken(error.what())) throw;
    }
    std::this_thread::sleep_for(kInterval);
  }
}

// Has a sound adapter make the tensors at these sizes.
void TensorSession::open_call(const Sizes& sizes, PhaseReporter& phases) {
  const TensorProgram::Call& call = program().call_at(sizes);
  try {
    if (!process_ || !process_->adapter.is_sound() || process_->loaded.size() >= kMaxLoadedPrograms)
      start_process_patiently(phases);
    if (process_->opened.contains(sizes)) return;
    for (const std::string& file : program().files_at(sizes)) folder_.add(*problem_, file);
    process_->adapter.ask({{"do", "open"}, {"call", call.file}}, Phase::PREPARING, phases);
    process_->opened.insert(sizes);
  } catch (const VariantFailure& error) {
    throw InputError(fmt::format("the tensors cannot be made{}: {}", at_sizes(sizes), error.what()));
  }
}

const Outcome& TensorSession::load(const Variant& variant, PhaseReporter& phases) {
  const std::pair key(variant.sizes, config_key(variant.config));
  if (const auto known = process_->loaded.find(key); known != process_->loaded.end()) return known->second;
  Outcome outcome;
  read_build_facts(process_->adapter.ask(request_about(variant, {{"do", "load"}}), Phase::COMPILING, phases),
                   outcome);
  return process_->loaded[key] = std::move(outcome);
}

TensorSession::Majority TensorSession::find_majority(const std::vector<Config>& voters, const Sizes& sizes,
                                                     Inputs inputs, PhaseReporter& phases) {
  std::map<size_t, VariantFailure> failures;
  std::string difference;
  bool is_first = true;
  const auto ballot = [&](size_t voter) -> std::optional<size_t> {
    if (failures.contains(voter)) return std::nullopt;
    const Variant variant{voters[voter], sizes, inputs};
    try {
      load(variant, phases);
      const Json request = request_about(variant, {{"do", "vote"}, {"is_first", is_first}});
      const Json reply = process_->adapter.ask(request, Phase::LAUNCHING, phases);
      is_first = false;
      if (difference.empty()) difference = text_member(reply, "difference");
      return reply.value("answer", size_t{0});
    } catch (const VariantFailure& error) {
      failures.emplace(voter, error);
      if (inputs == Inputs::kUsual)
        voters_failures_.emplace(std::pair(sizes, config_key(variant.config)), error);
      if (!process_->adapter.is_sound()) throw AnswersLost();
      return std::nullopt;
    }
  };

  std::optional<VoteResult> vote;
  while (!vote) {
    try {
      open_call(sizes, phases);
      is_first = true;
      vote = hold_vote(voters.size(), inputs == Inputs::kUsual ? kLeadOnUsualInputs : kLeadOnRedrawnInputs,
                       ballot);
    } catch (const AnswersLost&) {
      continue;
    }
  }

  Majority majority;
  if (vote->has_winner()) {
    for (const size_t voter : vote->groups[0]) majority.configs.push_back(voters[voter]);
  } else if (vote->groups.empty()) {
    majority.trouble = fmt::format("none of {} configurations runs{}. The first, {}: {}", voters.size(),
                                   at_sizes(sizes), to_string(voters.at(0)), failures.at(0).what());
  } else {
    majority.trouble = fmt::format(
        "the configurations disagree{}, and as many are on one side ({}) as on another ({}): {}. Give a "
        "`reference`, "
        "a wider `rtol`, or name a tensor that is meant to differ in `unchecked`",
        at_sizes(sizes), to_string(voters[vote->groups[0][0]]), to_string(voters[vote->groups[1][0]]),
        difference);
  }
  return majority;
}

// An output may hold the right values already, from the caller's last launch, so that a configuration which
// skips its work agrees with the others. On redrawn inputs it does not.
TensorSession::Reference TensorSession::elect_reference(const Sizes& sizes, PhaseReporter& phases) {
  if (program().has_reference_function) return {};
  const std::vector<Config>& voters = program().call_at(sizes).voters;
  if (voters.empty()) throw InputError("nothing says what is right: give a `reference`");
  const Majority usual = find_majority(voters, sizes, Inputs::kUsual, phases);
  if (usual.configs.empty()) throw InputError(usual.trouble);
  const Majority redrawn = find_majority(usual.configs, sizes, Inputs::kRedrawn, phases);
  if (redrawn.configs.empty()) return {usual.configs[0], /*has_redrawn=*/false};
  return {redrawn.configs[0]};
}

// The adapter's time limits are enforced here. The supervisor is told only that the runner waits, as this
// time is not the variant's.
void TensorSession::expect(const Sizes& sizes, PhaseReporter& phases) {
  PhaseReporter patient(phases.limits(), [&](const Phase&) { phases.enter(Phase::WAITING); });
  if (!references_.contains(sizes)) references_[sizes] = elect_reference(sizes, patient);
  Reference& reference = references_.at(sizes);
  for (;;) {
    open_call(sizes, patient);
    const Json request{{"do", "expect"},
                       {"call", program().call_at(sizes).file},
                       {"reference", reference.config ? json_of(*reference.config) : Json()},
                       {"redraws", reference.has_redrawn}};
    try {
      reference.has_redrawn =
          member(process_->adapter.ask(request, Phase::PREPARING, patient), "has_redrawn") == true;
      break;
    } catch (const VariantFailure& error) {
      // The reference may rely on a structure that redrawn inputs lack.
      if (!std::exchange(reference.has_redrawn, false))
        throw InputError(fmt::format("the reference fails{}: {}", at_sizes(sizes), error.what()));
    }
  }
  process_->expected.insert(sizes);
}

const Outcome& TensorSession::prepare(const Variant& variant, PhaseReporter& phases) {
  open_call(variant.sizes, phases);
  if (problem_->verified && !process_->expected.contains(variant.sizes)) expect(variant.sizes, phases);
  if (auto failed = voters_failures_.extract({variant.sizes, config_key(variant.config)}))
    throw VariantFailure(failed.mapped());
  return load(variant, phases);
}

Json TensorSession::run(const Variant& variant, Json request, size_t launches, PhaseReporter& phases) {
  prepare(variant, phases);
  return process_->adapter.ask(request_about(variant, std::move(request)), Phase::LAUNCHING, phases,
                               launches);
}

}  // namespace tunefarm::tensors

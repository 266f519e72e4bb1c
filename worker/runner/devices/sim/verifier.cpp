#include "worker/runner/devices/sim/verifier.h"

#include <fmt/format.h>

#include <algorithm>

#include "problem/inputs.h"
#include "simulator/shrinking.h"
#include "worker/runner/measure/audit.h"
#include "worker/runner/measure/variant.h"

namespace tunefarm::sim {
namespace {

// These are budgets of interpreted instructions.
constexpr uint64_t kOfATrial = 2'000'000;       // for all its sizes but the first
constexpr uint64_t kOfAFinalist = 32'000'000;   // for each size
constexpr uint64_t kOfAReference = 96'000'000;  // which runs once for all variants

constexpr double kMaxBytes = 8 << 20;
// These are the maximum numbers of elements at a shrunk size.
constexpr double kElementsOfATrial = 140'000;
constexpr double kElementsOfAFinalist = 280'000;

constexpr double kTinyBytes = 16 << 10;
constexpr uint64_t kLastChances = 8;

}  // namespace

// The verification of one variant.
class Verifier::Attempt {
 public:
  Attempt(Verifier& kept, const Bench& bench, InterpretingAccelerator& accelerator,
          const Candidate& candidate)
      : kept_(kept),
        bench_(bench),
        accelerator_(accelerator),
        candidate_(candidate),
        problem_(*candidate.problem) {}

  // Verifies at the problem's own small sizes, smallest first, and then at a shrunk tuned size if needed.
  // Returns the sizes that passed.
  std::vector<Sizes> run() {
    std::vector<Sizes> named = named_sizes();
    std::erase_if(named, [&](const Sizes& sizes) { return bytes_of(sizes) > kMaxBytes; });
    std::ranges::stable_sort(named, {}, [&](const Sizes& sizes) { return bytes_of(sizes); });
    for (const Sizes& sizes : named) {
      if (!passes_at(sizes, "")) break;
    }

    // At a small size, a variant that leaves out most of the work may pass.
    if (problem_.verified && (candidate_.is_finalist || passed_.empty())) try_shrunk_sizes();
    if (candidate_.tests_worker && !too_long_) return passed_;
    if (problem_.verified && passed_.empty()) give_up();
    if (candidate_.is_finalist && to_redraw_)
      passes_at(*to_redraw_, ", with other random inputs", Inputs::kRedrawn);
    if (problem_.verified && candidate_.config == candidate_.baseline) audit();
    return passed_;
  }

 private:
  [[nodiscard]] double bytes_of(const Sizes& sizes) const {
    return amount_at(problem_, sizes, bench_.device).bytes;
  }

  [[nodiscard]] std::vector<Sizes> named_sizes() const {
    return allowed_check_sizes(problem_, candidate_.tuned, candidate_.config, bench_.device);
  }
  [[nodiscard]] bool is_named(const Sizes& sizes) const {
    return std::ranges::count(named_sizes(), sizes) > 0;
  }

  // Verifies at the first shrunk form of the tuned size that is allowed and small enough.
  void try_shrunk_sizes() {
    const double max_elements = candidate_.is_finalist ? kElementsOfAFinalist : kElementsOfATrial;
    for (const Sizes& sizes :
         allowed_shrunk_sizes(problem_, candidate_.tuned, candidate_.config, bench_.device)) {
      try {
        if (!passed_.empty() && bytes_of(sizes) < 2 * bytes_of(passed_.back())) return;
        if (amount_at(problem_, sizes, bench_.device).elements > max_elements) continue;
        if (passes_at(sizes, ", to which the simulator shrank the tuned size")) return;
      } catch (const InputError&) {
        continue;  // the problem was not made for this size
      }
    }
  }

  // Refuses a check that cannot fail at the largest size that was verified.
  void audit() {
    const auto expectations = [&](const Sizes& sizes,
                                  Inputs inputs) -> std::optional<std::vector<Expectation>> {
      try {
        const Workload* workload = workload_at(sizes, inputs);
        return workload != nullptr ? std::optional(workload->expectations()) : std::nullopt;
      } catch (const InputError&) {
        return std::nullopt;
      }
    };
    require_check_can_fail(problem_, {passed_.rbegin(), passed_.rend()}, expectations);
  }

  [[noreturn]] void give_up() const {
    if (too_long_) throw VariantFailure(*too_long_);
    throw InputError(
        Place{problem_.files.shown(problem_.files.main())},
        "a simulated device interprets kernels, and none of its sizes is small enough to verify at. Add a "
        "small one to [verify] sizes, or give --no-verify");
  }

  // Returns the cached or new workload, or null if the reference takes too long.
  Workload* workload_at(const Sizes& sizes, Inputs inputs) {
    const auto known = std::ranges::find_if(kept_.workloads_, [&](const Workload& each) {
      return each.sizes() == sizes && each.inputs() == inputs;
    });
    if (kept_.too_long_.contains(sizes)) return nullptr;
    if (known != kept_.workloads_.end()) return &*known;
    accelerator_.allowance = {kOfAReference, problem_.allowed_hazards};
    accelerator_.allowance.ignored.insert({Hazard::kRace, Hazard::kUninitialized});
    try {
      return &kept_.workloads_.emplace_back(bench_, candidate_.problem, sizes, inputs, candidate_.baseline,
                                            candidate_.config);
    } catch (const Fault&) {
      kept_.too_long_.insert(sizes);
      return nullptr;
    }
  }

  // Verifies the variant at one size. Returns false if that takes too many instructions. Throws
  // VariantFailure if the variant is wrong, or seems never to end.
  bool passes_at(const Sizes& sizes, const char* remark, Inputs inputs = Inputs::kUsual) {
    const bool is_generous = candidate_.is_finalist || passed_.empty();
    Workload* workload = workload_at(sizes, inputs);
    if (workload == nullptr) return false;
    if (sizes == candidate_.tuned) require_something_expected(workload->expectations());

    uint64_t allowed = is_generous ? kOfAFinalist : left_;
    // No smaller size would help a variant whose groups are as many whatever the size.
    const bool is_last_chance = passed_.empty() && bytes_of(sizes) <= kTinyBytes;
    if (is_last_chance) allowed = std::max(allowed, kLastChances * candidate_.instructions_of_a_timeout);

    const std::string where = fmt::format("at {}{}: ", to_string(sizes), remark);
    accelerator_.allowance = {allowed, problem_.allowed_hazards};
    try {
      bench_.phases.enter(Phase::PREPARING);
      Variant variant(accelerator_, *workload,
                      plan_variant(problem_, sizes, candidate_.config, bench_.device));
      variant.reset();
      variant.executable().run_all();
      variant.verify();
    } catch (const VariantFailure& error) {
      Outcome outcome = error.outcome();
      outcome.evidence.insert(0, where);
      // A stray access at a shrunk size may only mean that this size does not suit the variant.
      if (outcome.hazard == Hazard::kOutOfBounds && !is_named(sizes)) outcome.hazard.reset();
      throw VariantFailure(std::move(outcome));
    } catch (const Fault& fault) {
      too_long_ = failure(Status::kTimeout, where + fault.what());
      if (is_last_chance || never_ends(fault)) throw VariantFailure(*too_long_);
      return false;
    }

    const uint64_t spent = allowed - accelerator_.allowance.instructions;
    left_ -= std::min(left_, spent);
    if (inputs != Inputs::kUsual) return true;
    if (spent <= kOfATrial && has_inputs(problem_, Inputs::kRedrawn) && !varies_files(problem_))
      to_redraw_ = sizes;
    passed_.push_back(sizes);
    return true;
  }

  // Returns whether the fault looks like an endless loop: one work-item used over half of a finalist's
  // budget, and far more than any at the tuned size.
  [[nodiscard]] bool never_ends(const Fault& fault) const {
    constexpr double kFarMore = 100;
    return fault.longest_item > kOfAFinalist / 2 &&
           static_cast<double>(fault.longest_item) > kFarMore * candidate_.longest_item;
  }

  Verifier& kept_;
  const Bench& bench_;
  InterpretingAccelerator& accelerator_;
  const Candidate& candidate_;
  const Problem& problem_;
  uint64_t left_ = kOfATrial;
  std::vector<Sizes> passed_;
  std::optional<Sizes> to_redraw_;
  std::optional<Outcome> too_long_;
};

std::vector<Sizes> Verifier::verify(const Bench& bench, InterpretingAccelerator& accelerator,
                                    const Candidate& candidate) {
  constexpr size_t kMaxWorkloads = 16;
  if (std::exchange(problem_hash_, candidate.problem->hash) != candidate.problem->hash) {
    workloads_.clear();
    too_long_.clear();
  }
  while (workloads_.size() > kMaxWorkloads) workloads_.pop_front();
  return Attempt(*this, bench, accelerator, candidate).run();
}

}  // namespace tunefarm::sim

#include "backends/opencl/builds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/hash.h"
#include "common/system.h"
#include "common/text.h"

namespace tunefarm::opencl {
namespace {

// Returns the key of a variant that was built as part of a combined program.
std::string key_among_others(const Plan& plan) { return hash_of("among others " + program_key(plan)); }

// Returns the failure with what the compiler has told of its variant.
VariantFailure with_compilation(const VariantFailure& error, double milliseconds, Sizes resources = {}) {
  Outcome outcome = error.outcome();
  outcome.compile_ms = milliseconds;
  outcome.resources = std::move(resources);
  return VariantFailure(std::move(outcome), error.is_machine_bound());
}

}  // namespace

Builds::Builds(cl_context context, cl_device_id device, DeviceLimits limits,
               std::shared_ptr<BinaryCache> cache)
    : context_(context),
      device_(device),
      limits_(limits),
      cache_(std::move(cache)),
      is_pocl_(is_pocl(device)) {}

const Builds::Build* Builds::find(const std::string& key) {
  const auto found = std::ranges::find(kept_, key, &std::pair<std::string, Build>::first);
  if (found == kept_.end()) return nullptr;
  kept_.splice(kept_.begin(), kept_, found);
  return &found->second;
}

// Keeps the builds that were used last, since each is prepared repeatedly: at several sizes, and in the
// finals.
Builds::Build Builds::keep(std::string key, Build build) {
  constexpr size_t kMaxKept = 128;
  if (kept_.size() == kMaxKept) kept_.pop_back();
  return kept_.emplace_front(std::move(key), std::move(build)).second;
}

void Builds::foresee(std::optional<std::vector<Plan>> upcoming) {
  upcoming_ = std::move(upcoming);
  if (!upcoming_) return;
  for (Plan& plan : *upcoming_) plan = pruner_.pruned(std::move(plan));
}

Builds::Build Builds::of(const Plan& given) {
  const Plan plan = pruner_.pruned(given);
  if (const Build* alone = find(program_key(plan))) return *alone;
  if (upcoming_ && is_pocl_ && (find(key_among_others(plan)) != nullptr || build_with_upcoming(plan)))
    return *find(key_among_others(plan));
  return keep(program_key(plan), build_or_load(plan));
}

Sizes Builds::resources_of(const Build& build, const Plan& plan) const {
  Sizes resources;
  Typedefs typedefs(plan);
  try {
    for (const BoundLaunch& launch : plan.launches) {
      const Owned<cl_kernel> kernel =
          bind_kernel(build.program.get(), plan, launch, std::vector<cl_mem>(plan.arguments.size()),
                      build.suffix, &typedefs);
      for (const auto& [name, amount] : resources_used_by(kernel.get(), device_))
        resources[name] = std::max(resources[name], amount);
      check_limits(kernel.get(), launch, device_, limits_);
    }
  } catch (const VariantFailure& error) {
    throw with_compilation(error, build.milliseconds, std::move(resources));
  }
  return resources;
}

// PoCL compiles a kernel for each size of work-group.
double Builds::first_compile_ms(const Plan& plan, double milliseconds) {
  if (!cache_) return milliseconds;
  Hasher key;
  key.add("compile time").add(binary_key(device_, plan));
  for (const BoundLaunch& launch : plan.launches)
    key.add(launch.spec->kernel).add(fmt::to_string(fmt::join(launch.local, " ")));
  const std::string note = cache_->find_or_make(key.hex(), [&] { return fmt::to_string(milliseconds); });
  return parse_number<double>(note).value_or(milliseconds);
}

Builds::Build Builds::build_alone(const Plan& plan) const {
  const double start_s = steady_seconds();
  try {
    Owned<cl_program> program = build_program(context_, device_, plan);
    return {std::move(program), "", 1000 * (steady_seconds() - start_s)};
  } catch (const VariantFailure& error) {
    throw with_compilation(error, 1000 * (steady_seconds() - start_s));
  }
}

// A binary may not report its kernels' parameters, so it is stored only once the arguments were seen to fit,
// and its key includes them. An entry of the cache is the compile's milliseconds, a space, and the binary.
Builds::Build Builds::build_or_load(const Plan& plan) {
  if (!cache_ || is_pocl_) return build_alone(plan);
  Hasher key;
  key.add("timed").add(binary_key(device_, plan));
  for (const BoundLaunch& launch : plan.launches) {
    key.add(launch.spec->kernel);
    for (const size_t index : launch.spec->arguments)
      key.add(plan.arguments[index].traits().name)
          .add_integer(static_cast<int64_t>(plan.arguments[index].spec->access));
  }

  std::optional<Build> made;
  const std::string entry = cache_->find_or_make(key.hex(), [&] {
    made = build_alone(plan);
    static_cast<void>(resources_of(*made, plan));
    return fmt::format("{} {}", made->milliseconds, binary_of(made->program.get()).value_or(""));
  });
  if (made) return *made;
  const size_t space = entry.find(' ');
  Owned<cl_program> loaded = program_from(entry.substr(space + 1), context_, device_, plan);
  if (!loaded) return build_alone(plan);
  return {std::move(loaded), "", parse_number<double>(entry.substr(0, space)).value_or(0)};
}

// Builds the plan in one program with the upcoming ones, since PoCL spends a third of a small build on its
// own headers. PoCL's cache knows programs by their text, so a note in our cache records with which others
// each variant was built. Returns false on any failure, which is left to the variant's own build to explain.
bool Builds::build_with_upcoming(const Plan& plan) {
  constexpr int kMaxCredit = 3;
  if (std::exchange(source_hash_, plan.source->hash) != plan.source->hash) {
    combined_.emplace(*plan.source);
    combined_credit_ = kMaxCredit;
  }
  if (!combined_->is_possible() || combined_credit_ == 0 || !cache_) return false;

  std::vector<std::string> variants;
  if (const std::optional<std::string> note = cache_->find(key_among_others(plan))) {
    for (const std::string_view macros : split(*note, '\0')) variants.emplace_back(macros);
  } else {
    variants = {plan.macros};
    for (const Plan& next : *upcoming_) {
      if (next.source->hash == plan.source->hash && next.options == plan.options &&
          std::ranges::count(variants, next.macros) == 0 && !cache_->find(key_among_others(next)))
        variants.push_back(next.macros);
    }
  }
  if (variants.size() == 1) return false;

  try {
    const Source source{combined_->text_of(variants)};
    const Build all = build_alone({.source = &source, .options = plan.options});
    const double share_ms = all.milliseconds / static_cast<double>(variants.size());
    for (const BoundLaunch& launch : plan.launches) {
      const auto own = static_cast<size_t>(std::ranges::find(variants, plan.macros) - variants.begin());
      bind_kernel(all.program.get(), plan, launch, std::vector<cl_mem>(plan.arguments.size()),
                  CombinedSource::suffix_of(own));
    }
    for (size_t variant = 0; variant < variants.size(); ++variant) {
      const Plan one{.source = plan.source, .macros = variants[variant], .options = plan.options};
      keep(key_among_others(one), {all.program, CombinedSource::suffix_of(variant), share_ms});
      cache_->find_or_make(key_among_others(one),
                           [&] { return fmt::to_string(fmt::join(variants, std::string(1, '\0'))); });
    }
  } catch (const VariantFailure&) {
    --combined_credit_;
    return false;
  }

  combined_credit_ = std::min(combined_credit_ + 1, kMaxCredit);
  return true;
}

}  // namespace tunefarm::opencl

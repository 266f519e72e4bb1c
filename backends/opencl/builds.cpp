#include "backends/opencl/builds.h"

#include <fmt/format.h>

#include "common/hash.h"
#include "common/text.h"

namespace tunefarm::opencl {
namespace {

// Returns the key of a variant that was built as part of a combined program.
std::string key_among_others(const Plan& plan) { return hash_of("among others " + program_key(plan)); }

}  // namespace

Builds::Builds(cl_context context, cl_device_id device, DeviceLimits limits,
               std::shared_ptr<BinaryCache> cache)
    : context_(context),
      device_(device),
      limits_(limits),
      cache_(std::move(cache)),
      is_pocl_(is_pocl(device)) {}

const Builds::Build* Builds::find(const std::string& key) const {
  const auto found = std::ranges::find(kept_, key, &std::pair<std::string, Build>::first);
  return found != kept_.end() ? &found->second : nullptr;
}

// Keeps a build in a first-in, first-out cache, since a finalist is prepared repeatedly: at several sizes,
// and for the qualifying round and the race.
Builds::Build Builds::keep(std::string key, Build build) {
  constexpr size_t kMaxKept = 64;
  if (kept_.size() == kMaxKept) kept_.pop_front();
  return kept_.emplace_back(std::move(key), std::move(build)).second;
}

Builds::Build Builds::of(const Plan& plan) {
  if (const Build* alone = find(program_key(plan))) return *alone;
  if (upcoming_ && is_pocl_ && (find(key_among_others(plan)) != nullptr || build_with_upcoming(plan)))
    return *find(key_among_others(plan));
  return keep(program_key(plan), {build_or_load(plan), ""});
}

Sizes Builds::resources_of(const Build& build, const Plan& plan) const {
  Sizes resources;
  Typedefs typedefs(plan);
  for (const BoundLaunch& launch : plan.launches) {
    const Owned<cl_kernel> kernel =
        bind_kernel(build.program.get(), plan, launch, std::vector<cl_mem>(plan.arguments.size()),
                    build.suffix, &typedefs);
    for (const auto& [name, amount] : check_limits(kernel.get(), launch, device_, limits_))
      resources[name] = std::max(resources[name], amount);
  }
  return resources;
}

// Loads the program from the disk cache, or builds and stores it. A binary may not report its kernels'
// parameters, so it is stored only once the arguments were seen to fit, and its key includes them.
Owned<cl_program> Builds::build_or_load(const Plan& plan) {
  if (!cache_ || is_pocl_) return build_program(context_, device_, plan);
  Hasher key;
  key.add(binary_key(device_, plan));
  for (const BoundLaunch& launch : plan.launches) {
    key.add(launch.spec->kernel);
    for (const size_t index : launch.spec->arguments)
      key.add(plan.arguments[index].traits().name)
          .add_integer(static_cast<int64_t>(plan.arguments[index].spec->access));
  }

  Owned<cl_program> program;
  const std::string binary = cache_->find_or_make(key.hex(), [&] {
    program = build_program(context_, device_, plan);
    static_cast<void>(resources_of({{program.get(), [](cl_program) {}}, ""}, plan));
    // A cache stores no file for a binary of no bytes.
    return binary_of(program.get()).value_or("");
  });
  if (!program) program = program_from(binary, context_, device_, plan);
  return program ? std::move(program) : build_program(context_, device_, plan);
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
    const Build all{build_program(context_, device_, {.source = &source, .options = plan.options}),
                    CombinedSource::suffix_of(0)};
    for (const BoundLaunch& launch : plan.launches) {
      const auto own = static_cast<size_t>(std::ranges::find(variants, plan.macros) - variants.begin());
      bind_kernel(all.program.get(), plan, launch, std::vector<cl_mem>(plan.arguments.size()),
                  CombinedSource::suffix_of(own));
    }
    for (size_t variant = 0; variant < variants.size(); ++variant) {
      const Plan one{.source = plan.source, .macros = variants[variant], .options = plan.options};
      keep(key_among_others(one), {all.program, CombinedSource::suffix_of(variant)});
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

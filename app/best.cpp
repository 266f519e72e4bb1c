#include "app/best.h"

#include "app/catalog_lookup.h"
#include "app/store_access.h"
#include "choice/bundle.h"
#include "common/gzip.h"
#include "common/system.h"
#include "db/catalogs.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::app {
namespace {

// Returns the padding that would let the answer for the nearest tuned size run at `sizes`, if there is one.
// It is for sizes at which nothing can run.
std::optional<Padding> padding_that_helps(const Catalog& catalog, Question question, const Sizes& sizes) {
  if (!catalog.problem || catalog.problem->multiples.empty()) return std::nullopt;
  const auto nearest = std::ranges::min_element(catalog.profiles, {}, [&](const Profile& profile) {
    return std::pair(profile.source_hash != catalog.source_hash, distance_between(sizes, profile.sizes));
  });
  const bool was_tuned = nearest != catalog.profiles.end() && nearest->source_hash == catalog.source_hash;
  question.size_changes = was_tuned ? nearest->sizes : Sizes();
  const Choice there = choose(catalog, question);
  std::optional<Padding> padding = there.answer ? padding_for(catalog, there, sizes) : std::nullopt;
  return padding && padding->padded != sizes ? padding : std::nullopt;
}

// Returns the unpacked text of the file that a name means, if that is a bundle.
std::optional<std::string> bundle_called(const std::string& name) {
  if (std::error_code missing; !names_a_file(name) || !std::filesystem::is_regular_file(name, missing))
    return std::nullopt;
  std::string text = gunzip(read_file(name, kMaxBundleBytes + 1), kMaxBundleBytes, Place{name});
  return is_bundle(text) ? std::optional(std::move(text)) : std::nullopt;
}

// A bundle's code needs no compiler, so a card that has none counts as it does with the one that it was tuned
// with.
void complete_device_for_carried_code(Question& question, const Catalog& catalog) {
  if (question.is_described || catalog.programs.empty() || !catalog.problem) return;
  Descriptor& device = question.device;
  const std::string backend = catalog.problem->backend();
  if (!device.has_backend()) device = choose_devices({backend})[0].descriptor;
  if (device.backend != kCommandBackend || device.type != "gpu") return;
  device.backend = backend;
  const auto tuned = std::ranges::find_if(catalog.profiles, [&](const Profile& profile) {
    return profile.device.model == device.model && profile.device.driver.starts_with(device.driver + ", ");
  });
  if (tuned != catalog.profiles.end()) device.driver = tuned->device.driver;
}

void require_possible(const Catalog& catalog, const Question& question) {
  if (const std::optional<std::string> misfit = why_never_on(catalog, question.device))
    throw std::runtime_error(*misfit);
}

}  // namespace

Best find_best(const BestOptions& options, const Reporter& reporter) {
  Question question = question_of(options.device, options.sizes);
  question.prefers_portfolio = options.portfolio;
  for (const auto& [name, amount] : parse_settings(options.limits, "--limit"))
    question.limit_changes[name] = Expression(amount, Place{"--limit"}).whole_number({}, 0);

  std::unique_ptr<Catalog> catalog;
  Best best;
  if (const std::optional<std::string> bundle = bundle_called(options.name)) {
    catalog = std::make_unique<Catalog>(catalog_in_bundle(*bundle, options.name, options.problem));
    complete_device_for_carried_code(question, *catalog);
    complete_device(question, *catalog);
    require_possible(*catalog, question);
    best.choice = choose(*catalog, question);
  } else {
    if (options.problem) throw InputError(Place{"--problem"}, "it is for a bundle, and NAME is none");
    const ReadAccess access(options.store, reporter);
    catalog = std::make_unique<Catalog>(
        open_catalog_for(question, access.store(), options.name, parse_method(options.method)));
    require_possible(*catalog, question);
    best.choice = choose_from_store(*catalog, access.store(), question);
  }
  if (!best.choice.answer) best.helpful_padding = padding_that_helps(*catalog, question, best.choice.sizes);
  best.catalog = std::move(catalog);
  return best;
}

}  // namespace tunefarm::app

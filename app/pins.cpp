#include "app/pins.h"

#include <fmt/format.h>

#include "app/answers.h"
#include "app/catalog_lookup.h"
#include "app/option_values.h"
#include "app/store_access.h"
#include "choice/pinning.h"
#include "db/catalogs.h"
#include "db/measurements.h"

namespace tunefarm::app {
namespace {

Question question_for_pin(const PinOptions& options) {
  Question question = question_of(options.device, options.sizes);
  if (question.is_described && !question.device.has_model())
    throw InputError(Place{"--model"}, "a pin is for one model of device; name it");
  return question;
}

}  // namespace

PinChange add_pin(const PinOptions& options, const Reporter& reporter) {
  Question question = question_for_pin(options);
  const Config changes = parse_settings(options.settings, "--config");
  const StoreAccess access(options.store, reporter);
  RedisStore store(access.address());
  Catalog catalog = open_catalog_for(question, store, options.name);
  catalog.measurements = read_measurements(store, store.runs_of(catalog.name));

  Batch batch;
  Profile& pinned = batch.pins.emplace_back(make_pin(catalog, question, changes, options.all_sizes)).profile;
  pinned.finished_at = unix_microseconds() / 1'000'000;
  for (const Pin& pin : stored_pins(store, catalog.name, pinned.device)) {
    if (pin.all_sizes == options.all_sizes && (pin.all_sizes || pin.profile.sizes == pinned.sizes))
      batch.withdrawn_pins.push_back(pin);
  }
  store.commit_unfenced(batch);
  renew_answers(options.store, store, {catalog.name}, reporter);

  if (!pinned.verified)
    reporter.warn("this configuration has not passed the checks of a finalist on this model");
  return {PinChange::Kind::kPinned, batch.pins};
}

PinChange remove_pins(const PinOptions& options, const Reporter& reporter) {
  Question question = question_for_pin(options);
  const StoreAccess access(options.store, reporter);
  RedisStore store(access.address());
  const Catalog catalog = open_catalog_for(question, store, options.name);
  Batch batch;
  for (const Pin& pin : stored_pins(store, catalog.name, question.device)) {
    const bool is_meant =
        options.sizes.empty()
            ? pin.all_sizes || !options.all_sizes
            : !pin.all_sizes && std::ranges::includes(pin.profile.sizes, question.size_changes);
    if (is_meant) batch.withdrawn_pins.push_back(pin);
  }
  if (batch.withdrawn_pins.empty()) {
    throw std::runtime_error(fmt::format("'{}' has no such pin on {}; `tunefarm profiles` lists them",
                                         catalog.name, question.device.label()));
  }
  store.commit_unfenced(batch);
  renew_answers(options.store, store, {catalog.name}, reporter);
  return {PinChange::Kind::kUnpinned, batch.withdrawn_pins};
}

}  // namespace tunefarm::app

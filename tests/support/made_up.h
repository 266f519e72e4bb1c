#pragma once

#include "choice/chain.h"
#include "db/catalogs.h"
#include "tests/support/simulation.h"

// Campaigns on made-up devices, and what `best` would make of them.
namespace tunefarm::test {

inline Descriptor gpu(const std::string& vendor, const std::string& generation, const std::string& model) {
  Descriptor device = small_gpu();
  device.vendor = vendor;
  device.generation = generation;
  device.model = model;
  return device;
}

// The scale problem with a parameter A, at these values of n.
inline Problem line_problem(const std::vector<int64_t>& sizes = {}, const std::string& more = "",
                            const std::string& values = "range(8)") {
  ProblemOverrides overrides;
  for (const int64_t n : sizes) overrides.sizes.push_back({{"n", n}});
  return load_scale(
      {{"scale.toml", replaced(kScaleToml, "[16, 32, 64]", "[16]\nA = \"" + values + "\"") + more}},
      overrides);
}

inline wire::ToCoordinator::Submit on_device(const Descriptor& device, wire::ToCoordinator::Submit submit) {
  *submit.mutable_search()->mutable_devices(0) = to_wire(device);
  return submit;
}

// The time of each value of A; 0 is a wrong result.
inline Simulation::Behaviour taking(const std::vector<double>& times_ms) {
  return [times_ms](const Config& config, const wire::Task& /*task*/) {
    const double time_ms = times_ms.at(static_cast<size_t>(a_of(config)));
    return time_ms > 0 ? timed(time_ms) : failure(Status::kWrongResult, "no");
  };
}

inline Catalog catalog_in(StoreReader& store, std::shared_ptr<const Problem> problem = nullptr) {
  Catalog catalog = read_catalog(store, "scale", std::move(problem));
  add_measurements_to(catalog, store);
  return catalog;
}

inline Answer answer_for(StoreReader& store, const Question& question) {
  static Catalog catalog;  // which the answer points into
  catalog = catalog_in(store);
  return choose(catalog, question).answer.value();
}

}  // namespace tunefarm::test

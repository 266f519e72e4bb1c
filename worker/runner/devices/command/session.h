#pragma once

#include <list>
#include <memory>

#include "backends/backend.h"
#include "worker/runner/devices/command/build_folder.h"
#include "worker/runner/devices/command/data.h"

namespace tunefarm::command {

// Builds, runs and verifies the variants of one problem, and keeps the latest builds, servers and data.
class CommandSession {
 public:
  struct Variant {
    Config config;
    Sizes sizes;
    Inputs inputs = Inputs::kUsual;
  };

  CommandSession(std::shared_ptr<const Problem> problem, const Descriptor& device, CardMode mode)
      : problem_(std::move(problem)),
        device_(device),
        has_room_for_one_server_(mode == CardMode::kExclusive) {}

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] const Descriptor& device() const { return device_; }

  // Builds the variant if needed, then runs and verifies it once with the device to itself. A run on fresh
  // inputs is not verified. Throws
  // VariantFailure, or InputError if the reference fails.
  Reply run(const Variant& variant, const Config& baseline, PhaseReporter& phases);
  // Builds the variant, unless it has. Throws VariantFailure.
  void build(const Variant& variant, PhaseReporter& phases);
  // Returns what the outputs must hold. Throws InputError if the reference fails.
  std::vector<Expectation> expectations(const Variant& variant, const Config& baseline,
                                        PhaseReporter& phases) {
    return data_for(variant, baseline, phases).expectations();
  }
  // Returns the build time of the variant that ran last. That run must have succeeded.
  [[nodiscard]] double build_ms() const { return build_folders_.front().build_ms(); }

 private:
  BuildFolder& build_folder_for(const Plan& plan, PhaseReporter& phases);
  Data& data_for(const Variant& variant, const Config& baseline, PhaseReporter& phases);
  std::string run_reference(const Plan& plan, const Data& data, const Variant& baseline,
                            PhaseReporter& phases);
  void make_room_for(const BuildFolder& folder, const std::vector<std::string>& command);
  void trim_servers();
  void trim_data();

  std::shared_ptr<const Problem> problem_;
  const Descriptor& device_;
  bool has_room_for_one_server_;
  std::list<BuildFolder> build_folders_;  // the latest first
  std::optional<BuildFolder> reference_;
  std::list<std::pair<std::pair<Sizes, Inputs>, Data>> data_;  // by sizes and inputs, the latest first
};

}  // namespace tunefarm::command

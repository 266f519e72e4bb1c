#pragma once

#include <set>

#include "backends/accelerator.h"
#include "problem/plan.h"
#include "worker/runner/devices/tensors/fork_server.h"
#include "worker/runner/devices/tensors/vote.h"

namespace tunefarm::tensors {

// Keeps an adapter with one problem's tensors on the device, and replaces it when a variant has killed it. It
// decides each size's reference. The caller holds the device. Methods throw VariantFailure for a variant's
// fault, and InputError for the problem's.
class TensorSession {
 public:
  struct Variant {
    Config config;
    Sizes sizes;
    Inputs inputs = Inputs::kUsual;
  };

  // The fork server must outlive the session.
  TensorSession(std::shared_ptr<const Problem> problem, ForkServer& fork_server)
      : problem_(std::move(problem)), fork_server_(fork_server) {}

  [[nodiscard]] const Problem& problem() const { return *problem_; }

  // Makes the tensors and the expected outputs at the variant's sizes, and loads its program, as far as that
  // has not been done. Returns an outcome with its compile time and resources.
  const Outcome& prepare(const Variant& variant, PhaseReporter& phases);
  // Prepares the variant, and sends the adapter a request about it that takes so many launches.
  Json run(const Variant& variant, Json request, size_t launches, PhaseReporter& phases);
  // Returns whether outputs are known for redrawn inputs at sizes that have been prepared.
  [[nodiscard]] bool has_redrawn_reference(const Sizes& sizes) const {
    return references_.at(sizes).has_redrawn;
  }

  // Frees the device's memory. What has been decided stays.
  void end_process() { process_.reset(); }

 private:
  // Says what is right at one size.
  struct Reference {
    std::optional<Config> config;  // nothing where it is the user's function
    bool has_redrawn = true;
  };
  // The adapter, and what it has at hand.
  struct Running {
    Running(const std::vector<std::string>& command, const std::filesystem::path& folder, int channel)
        : adapter(command, folder, channel) {}

    Adapter adapter;
    std::set<Sizes> opened;
    std::set<Sizes> expected;
    std::map<std::pair<Sizes, std::string>, Outcome> loaded;  // by sizes and config_key()
  };

  [[nodiscard]] const TensorProgram& program() const { return *problem_->tensors(); }
  [[nodiscard]] Json request_about(const Variant& variant, Json request) const;
  void start_process(PhaseReporter& phases);
  void start_process_patiently(PhaseReporter& phases);
  void open_call(const Sizes& sizes, PhaseReporter& phases);
  const Outcome& load(const Variant& variant, PhaseReporter& phases);
  void expect(const Sizes& sizes, PhaseReporter& phases);
  Reference elect_reference(const Sizes& sizes, PhaseReporter& phases);
  // The configurations that agree on some inputs, or else why there are none.
  struct Majority {
    std::vector<Config> configs;
    std::string trouble;
  };
  Majority find_majority(const std::vector<Config>& voters, const Sizes& sizes, Inputs inputs,
                         PhaseReporter& phases);

  std::shared_ptr<const Problem> problem_;
  ForkServer& fork_server_;
  FileFolder folder_;
  std::optional<Running> process_;
  std::map<Sizes, Reference> references_;
  // How voters have failed. Each failure becomes that of its trial, so that a hang is waited for only once.
  std::map<std::pair<Sizes, std::string>, VariantFailure> voters_failures_;
};

}  // namespace tunefarm::tensors

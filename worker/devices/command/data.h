#pragma once

#include <filesystem>

#include "worker/devices/command/protocol.h"

namespace tunefarm::command {

// A problem's buffers at one size: what their files hold before a run, and must hold after it.
class Data {
 public:
  // Each `draw` has other random inputs. The problem must outlive it.
  Data(const Problem& problem, const Plan& plan, uint64_t draw);

  void lay_out(const std::filesystem::path& folder) const;
  // Throws VariantFailure where an output is wrong or missing, or an input has changed.
  void verify(const std::filesystem::path& folder, const Reply& reply) const;

  // Those that no file gives, one after another, as a run of the reference left them.
  [[nodiscard]] std::string outputs_of_reference(const std::filesystem::path& folder,
                                                 const Reply& reply) const;
  // Throws InputError where the reference has left one as it found it.
  void expect_of_reference(std::string_view outputs);

 private:
  struct Buffer {
    BoundArgument argument;
    std::string initial;
    std::optional<std::string> expected;
    double atol = 0;

    void expect(std::string contents);
    [[nodiscard]] std::string read(const std::filesystem::path& folder, const Reply& reply) const;
  };
  std::vector<Buffer> buffers_;
};

}  // namespace tunefarm::command

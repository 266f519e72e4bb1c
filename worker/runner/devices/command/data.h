#pragma once

#include <filesystem>

#include "worker/runner/devices/command/protocol.h"

namespace tunefarm::command {

// A problem's buffers at one size: what their files hold before a run, and must hold after it.
class Data {
 public:
  // Each `draw` has different random inputs. The problem must outlive this object.
  Data(const Problem& problem, const Plan& plan, uint64_t draw);

  // Writes each buffer's initial contents to its file in the folder.
  void lay_out(const std::filesystem::path& folder) const;
  // Checks the files that a run left, and removes them if they pass. Throws VariantFailure if an output is
  // wrong or missing, or an input has changed.
  void verify(const std::filesystem::path& folder, const Reply& reply) const;

  // Returns the outputs that have no expected file, concatenated, as a run of the reference left them.
  [[nodiscard]] std::string outputs_of_reference(const std::filesystem::path& folder,
                                                 const Reply& reply) const;
  // Takes the result of outputs_of_reference() as the expected outputs. Throws InputError if the reference
  // left one unwritten.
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

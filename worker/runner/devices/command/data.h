#pragma once

#include <filesystem>

#include "worker/runner/devices/command/protocol.h"
#include "worker/runner/measure/comparison.h"
#include "worker/runner/measure/fresh_contents.h"

namespace tunefarm::command {

// A problem's buffers at one size: what their files hold before a run, and must hold after it.
class Data {
 public:
  // The problem must outlive this object.
  Data(const Problem& problem, const Plan& plan);

  // Returns what each checked output must hold.
  [[nodiscard]] std::vector<Expectation> expectations() const;

  // Returns how much memory its initial and expected contents take.
  [[nodiscard]] size_t bytes() const;
  // Writes each buffer's initial contents to its file in the folder.
  void lay_out(const std::filesystem::path& folder) const;
  // Likewise, but the inputs that may vary get contents that they never had.
  void lay_out_fresh(const std::filesystem::path& folder);
  // Removes the files of a run.
  void clear_away(const std::filesystem::path& folder, const Reply& reply) const;
  // Checks the files that a run left. Throws VariantFailure if an output is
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
    size_t index;
    std::string initial;
    std::optional<std::string> expected;
    double atol = 0;
    std::optional<FreshContents> fresh;

    [[nodiscard]] Expectation expectation() const {
      return {argument, index, initial, expected.value(), atol};
    }
    void expect(std::string contents);
    [[nodiscard]] std::string read(const std::filesystem::path& folder, const Reply& reply) const;
  };
  std::vector<Buffer> buffers_;
};

}  // namespace tunefarm::command

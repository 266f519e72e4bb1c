#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "app/device_options.h"
#include "app/listing.h"
#include "app/reporter.h"
#include "app/serving/format.h"
#include "app/store_options.h"
#include "common/error.h"

namespace tunefarm::app {

struct ExportOptions {
  std::vector<std::string> names;
  std::optional<std::string> format;
  std::optional<std::string> output;  // its ending chooses the format, if none is given
  DeviceOptions device;
  std::optional<std::string> backend;
  std::optional<std::string> campaign;
  std::vector<std::string> sizes;
  std::vector<std::string> architectures;  // that a bundle gets code for, besides those that were tuned
  ServingOptions serving;
  StoreOptions store;
};

struct Exported {
  // It is a file's bytes or, for the CSV of profiles, the listing that a view turns into them.
  std::variant<std::string, std::vector<Listed>> data;
  std::vector<std::string> contents;  // names each part, such as "3 profiles of gemm"
};

// Thrown when a format holds one device at one size, and the options select several.
class AmbiguousExport : public InputError {
 public:
  struct Candidate {
    Descriptor device;
    Sizes sizes;
    size_t trials;
  };

  explicit AmbiguousExport(std::vector<Candidate> candidates)
      : InputError("this format holds one device at one size"), candidates_(std::move(candidates)) {}

  [[nodiscard]] const std::vector<Candidate>& candidates() const { return candidates_; }

 private:
  std::vector<Candidate> candidates_;
};

// Returns the format of vLLM or SGLang that the options ask for, if any. Those are folders of files, which
// app/serving/export.h makes. Throws InputError for an unknown format.
std::optional<ServingFormat> serving_format_of(const ExportOptions& options);

// Selects profiles, trials or a module from the store, in any other format that the options ask for.
Exported export_from_store(const ExportOptions& options, const Reporter& reporter);

// Writes an export's bytes to a file, packed if its name ends in .gz.
void write_export(const std::string& path, const std::string& bytes);

}  // namespace tunefarm::app

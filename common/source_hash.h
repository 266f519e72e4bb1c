#pragma once

#include <compare>
#include <string>
#include <utility>

namespace tunefarm {

// The hash of the source that a result was measured with. Imported and replayed results have no source.
class SourceHash {
 public:
  static SourceHash none() { return {}; }
  SourceHash() = default;
  // Takes a hash, or what stored() gave.
  explicit SourceHash(std::string stored) : stored_(std::move(stored)) {}

  [[nodiscard]] bool exists() const { return !stored_.empty(); }
  // Returns the form that records, bundles and keys hold, which is empty for none.
  [[nodiscard]] const std::string& stored() const { return stored_; }

  // clang-tidy 14 takes the generated comparison with 0 for one with a null pointer.
  auto operator<=>(const SourceHash&) const = default;  // NOLINT(modernize-use-nullptr)

 private:
  std::string stored_;
};

// Returns the source of a stored record, such as a run.
template <class Record>
SourceHash source_in(const Record& record) {
  return SourceHash(record.source_hash());
}

}  // namespace tunefarm

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "backends/accelerator.h"
#include "backends/data/patterns.h"

// Makes, copies and surveys a buffer's elements where they lie: by a device's own kernels if it has them and
// holds all the operands, and otherwise on the host. Both give the same results. Functions throw
// VariantFailure.
namespace tunefarm::data {

// Says where a sequence of elements comes from. It knows neither their number nor their type.
class Elements {
 public:
  struct Stored {
    std::shared_ptr<DeviceMemory> memory;
    size_t offset = 0;
  };

  // The bytes must outlive it.
  Elements(std::string_view bytes) : source_(bytes) {}
  Elements(const std::string& bytes) : source_(std::string_view(bytes)) {}
  Elements(const Pattern& pattern) : source_(pattern) {}
  Elements(Stored stored) : source_(std::move(stored)) {}

  // Each of these three returns null for elements from another source.
  [[nodiscard]] const std::string_view* bytes() const { return std::get_if<std::string_view>(&source_); }
  [[nodiscard]] const Pattern* pattern() const { return std::get_if<Pattern>(&source_); }
  [[nodiscard]] const Stored* stored() const { return std::get_if<Stored>(&source_); }

  // Returns the elements that follow so many bytes. They must not be generated.
  [[nodiscard]] Elements after(size_t skipped) const;
  // Returns one element's bits.
  [[nodiscard]] uint64_t at(size_t index, const ElementTraits& type) const;
  // Returns the first so many bytes, on the host.
  [[nodiscard]] std::string first(size_t count_of_bytes) const;

 private:
  std::variant<std::string_view, Pattern, Stored> source_;
};

// The operands that a question's test needs. At most one may be generated.
struct Operands {
  std::optional<Elements> found;
  std::optional<Elements> expected;
  std::optional<Elements> initial;
};

// The indices from `begin` up to `end`.
struct Indices {
  size_t begin;
  size_t end;
};

// Returns a question about all elements of a type, with no tolerance and no poison.
Question question_of(Test test, const ElementTraits& type);
Amount amount_of(double number);

// Writes the first `bytes` of the elements to `offset` in the memory.
void write(DeviceMemory& memory, size_t offset, const Elements& elements, size_t bytes);
// Changes each of the first `count` elements of `changed` that equals its counterpart in `others`. Those must
// not be generated.
void set_apart(const Elements::Stored& changed, const Elements& others, const ElementTraits& type,
               size_t count);
Tally survey(const Question& question, const Operands& operands, Indices indices);
// Returns the lowest index that a survey would count, without looking further.
std::optional<size_t> find_first(Question question, const Operands& operands, Indices indices);

}  // namespace tunefarm::data

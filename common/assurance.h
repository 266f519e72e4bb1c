#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/value.h"

// What stands behind the word "verified": against what, on which inputs and at which sizes a variant was
// checked.
namespace tunefarm {

// What a finalist's runs at derived sizes say of the sizes at which it was never run.
struct SizeCoverage {
  // An expression over the sizes that holds where the variant has passed at a size at least as awkward, such
  // as "True" or "n >= 4 and n % 4 == 0". There is none where it has passed at no such size.
  std::optional<std::string> condition;
  std::vector<Sizes> passed;
  // If it failed at any, it may be run only where the condition holds and at the sizes at which it passed.
  std::vector<Sizes> failed;

  bool operator==(const SizeCoverage&) const = default;
};

// The shortest time in which a device could do the work that a problem declares.
struct TimeFloor {
  double time_ms = 0;
  std::string limit;  // what sets it, such as "`bytes` at the 384 GB/s that its caches allow"
};

// What a finalist's check established, beyond passing at the problem's own sizes.
struct CheckRecord {
  SizeCoverage coverage;
  // The other inputs on which it passed, among "redrawn", "larger", "smaller" and "zeros".
  std::vector<std::string> other_inputs;
  std::optional<TimeFloor> floor;
};

// What a sanitizer can find. Their names are those of hazard_names(), in this order.
enum class Hazard : uint8_t { kRace, kUninitialized, kOutOfBounds };
inline std::vector<std::string> hazard_names() { return {"race", "uninitialized", "out_of_bounds"}; }

// What became of sanitizing a variant in which nothing was found.
struct Sanitizing {
  bool has_run = false;
  std::string remark;  // the tool and the size, such as "Oclgrind at n=256"; or else why none ran
};

// One element of an output that is wrong, with the value that it has.
struct WrongElement {
  uint32_t argument = 0;  // the buffer's index among the problem's arguments
  uint64_t index = 0;
  double value = 0;
};

// What a profile's winner was checked against.
struct Assurance {
  // The numeric values are stored, so they must not change.
  enum class Reference : uint8_t {
    kNone,
    kIndependent,  // other code than the variants'
    kSameKernel,   // the default configuration, or another variant of the tuned code
    kFiles,        // the expected outputs were given
  };

  Reference reference = Reference::kNone;
  std::map<std::string, std::string> inputs;  // what each input buffer held, such as "[-1, 1)"
  std::optional<CheckRecord> check;
  std::optional<Sanitizing> sanitizing;
  std::optional<std::string> doubt;  // why the profile is not verified, although its outputs were right
};

}  // namespace tunefarm

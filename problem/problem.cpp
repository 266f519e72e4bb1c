#include "problem/problem.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/names.h"
#include "problem/successor_source.h"

namespace tunefarm {

std::vector<Sizes> Problem::sizes_to_check(const Sizes& tuned) const {
  std::vector<Sizes> all{tuned};
  for (const Sizes& changes : verify_sizes) {
    Sizes other = with_changes(tuned, changes, {});
    if (std::ranges::find(all, other) == all.end()) all.push_back(std::move(other));
  }
  return all;
}

bool Problem::is_tied_to_named_sizes() const {
  const auto has_file = [](const Argument& buffer) { return buffer.file || buffer.expected_file; };
  return callbacks() != nullptr || std::ranges::any_of(arguments, has_file);
}

const DeviceNeed* Problem::device_need() const {
  if (commands() != nullptr) return &commands()->device;
  return tensors() != nullptr ? &tensors()->device : nullptr;
}

bool Problem::is_compiled_ahead() const {
  return tensors() != nullptr ? tensors()->is_compiled_ahead() : commands() == nullptr;
}

std::string Problem::backend() const {
  return std::visit(ByKind{[](const SpaceSpec&) -> std::string { return kReplayBackend; },
                           [](const KernelSpec& spec) { return spec.backend; },
                           [](const Commands&) -> std::string { return kCommandBackend; },
                           [](const TensorProgram&) -> std::string { return kCommandBackend; },
                           [](const ModuleSpec&) -> std::string { return kHloBackend; }},
                    kind);
}

std::optional<std::string> Problem::why_not_on(const Descriptor& device) const {
  using Reason = std::optional<std::string>;
  if (callbacks() != nullptr && (device.is_replay() || device.is_simulated()))
    return "its callbacks need the outputs and times of a real device";
  if (device.is_replay() && module() == nullptr) return std::nullopt;
  Reason other_backend = device.runs(backend()) ? Reason() : device.why_not_for(backend());
  return std::visit(
      ByKind{[](const SpaceSpec& spec) -> Reason {
               return spec.why_no_source + ", so only a replay:FILE device can tune it";
             },
             [&](const KernelSpec& spec) { return other_backend ? other_backend : spec.why_no_data; },
             [&](const Commands& spec) {
               return other_backend ? other_backend : spec.device.why_not_on(device);
             },
             [&](const TensorProgram& spec) {
               return other_backend ? other_backend : spec.device.why_not_on(device);
             },
             [&](const ModuleSpec&) { return other_backend; }},
      kind);
}

std::span<const Launch> Problem::launches() const {
  return kernel() != nullptr ? kernel()->launches : std::span<const Launch>();
}

std::span<const Launch> Problem::reference_launches() const {
  return kernel() != nullptr ? kernel()->reference_launches : std::span<const Launch>();
}

bool Problem::has_reference() const {
  return std::visit(
      ByKind{[](const SpaceSpec&) { return false; },
             [](const KernelSpec& spec) { return !spec.reference_launches.empty(); },
             [](const Commands& spec) { return spec.reference.has_value(); },
             [](const TensorProgram&) { return true; }, [](const ModuleSpec&) { return false; }},
      kind);
}

bool Problem::is_own_reference() const {
  if (!has_reference()) return false;
  if (const Commands* spec = commands()) return spec->reference->hash() == spec->variant.hash();
  if (const TensorProgram* spec = tensors()) return !spec->has_reference_function;
  const auto is_tuned = [&](const Launch& launch) {
    return std::ranges::count(launches(), launch.kernel, &Launch::kernel) > 0;
  };
  return kernel()->reference_source.hash == source_hash.stored() &&
         std::ranges::all_of(reference_launches(), is_tuned);
}

std::optional<std::string> Problem::reference_hash() const {
  // Stored rules hashes have an empty field for a program without a reference.
  if (const Commands* spec = commands()) return spec->reference ? spec->reference->hash() : "";
  if (kernel() != nullptr && has_reference()) return lasting_hash_of(kernel()->reference_source);
  return std::nullopt;
}

void Problem::check_parameter_value(const Value& value, const Place& place) const {
  if (!runs_programs() || !value.is_text()) check_macro_value(value, place);
}

Sizes Problem::multiples_of(const Config& config, const Scope& device) const {
  const Scope scope = scope_of({}, config, device);
  Sizes needed;
  for (const auto& [size, multiple] : multiples) needed[size] = multiple.whole_number(scope, 1);
  return needed;
}

Sizes padded_to(Sizes sizes, const Sizes& multiples) {
  for (const auto& [name, multiple] : multiples) {
    int64_t& size = sizes.at(name);
    if (__builtin_add_overflow(size, (multiple - size % multiple) % multiple, &size)) {
      throw InputError(fmt::format("'{}' is too large to pad to a multiple of {}", name, multiple));
    }
  }
  return sizes;
}

double distance_between(const Sizes& from, const Sizes& to) {
  double distance = 0;
  for (const auto& [name, size] : from) {
    const auto other = to.find(name);
    distance += other == to.end() ? 1 : std::abs(std::log1p(size) - std::log1p(other->second));
  }
  return distance;
}

Sizes with_changes(Sizes base, const Sizes& changes, const Place& place) {
  for (const auto& [name, size] : changes) {
    if (!base.contains(name)) throw InputError(place, unknown_name("size", name, keys_of(base)));
    base[name] = size;
  }
  return base;
}

Scope scope_of(const Sizes& sizes, const Config& config, Scope device) {
  for (const auto& [name, size] : sizes) device[name] = Value(size);
  for (const auto& [name, value] : config) device[name] = value;
  return device;
}

void check_macro_value(const Value& value, const Place& place) {
  if (value.is_list() || (value.is_number() && !std::isfinite(value.number()))) {
    throw InputError(place,
                     fmt::format("{:.60} cannot be a macro's value; use a finite number, a boolean or text",
                                 value.repr()));
  }
  if (!value.is_text()) return;
  const std::string& text = value.text();
  const auto breaks_line = [](unsigned char c) { return c < ' ' || c == '\\'; };
  if (std::ranges::any_of(text, breaks_line) || text.find("/*") != std::string::npos ||
      text.find("?\?/") != std::string::npos) {
    throw InputError(place, "a macro's value cannot hold a control character, a backslash or '/*'");
  }
}

}  // namespace tunefarm

#include "backends/cuda/carried_code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "common/gzip.h"
#include "common/hash.h"
#include "common/names.h"
#include "common/text.h"

namespace tunefarm::cuda {
namespace {

constexpr std::string_view kBeforeArchitecture = " for ";  // in a compiler's label
constexpr size_t kMaxUnpackedBytes = size_t{256} << 20;

std::string packed_in_hex(std::string_view bytes) {
  const std::string packed = gzip(bytes);
  return fmt::format("{:02x}", fmt::join(std::vector<unsigned char>(packed.begin(), packed.end()), ""));
}

// What is no digit becomes a zero, which the program's hash then shows.
std::string unpacked_from_hex(std::string_view digits, const Place& place) {
  std::string packed;
  for (size_t at = 0; at + 2 <= digits.size(); at += 2) {
    unsigned char byte = 0;
    std::from_chars(&digits[at], &digits[at] + 2, byte, 16);
    packed += static_cast<char>(byte);
  }
  return gunzip(packed, kMaxUnpackedBytes, place);
}

std::string hash_of_code(const Compilation& made) {
  return Hasher().add(made.image.value_or("")).add(made.ptx).hex();
}

std::vector<std::string> names_in(const Unit& unit) {
  std::vector<std::string> names = keys_of(unit.kernels);
  std::ranges::copy(keys_of(unit.constants), std::back_inserter(names));
  return names;
}

int capability_of(const CompiledProgram& program) {
  return parse_capability(program.architecture).value_or(0);
}

// A cubin runs on the later GPUs of its major version, unless it uses the instructions of one alone. The
// driver must be of its compiler's major release, or a later one.
bool can_load(const CompiledProgram& program, const Target& target) {
  const int capability = capability_of(program);
  const bool is_forerunner = capability / 10 == target.capability / 10 && capability < target.capability &&
                             !program.architecture.ends_with('a') && !is_tegra(capability) &&
                             !is_tegra(target.capability);
  const std::string_view version = split(program.compiler, ' ').back();
  const int release = parse_number<int>(version.substr(0, version.find('.'))).value_or(0);
  return (capability == target.capability || is_forerunner) && release <= target.release.value_or(release);
}

}  // namespace

CompiledProgram to_carry(const Plan& plan, const Compilation& made, const std::string& compiler) {
  const size_t middle = compiler.find(kBeforeArchitecture);
  return {.architecture = compiler.substr(middle + kBeforeArchitecture.size()),
          .compiler = compiler.substr(0, middle),
          .macros = plan.macros,
          .options = plan.options,
          .names = names_in(unit_of(plan)),
          .symbols = made.lowered_names,
          .report = made.log,
          .image = packed_in_hex(made.image.value()),
          .assembly = packed_in_hex(made.ptx),
          .hash = hash_of_code(made)};
}

CarriedCode::CarriedCode(std::span<const CompiledProgram> programs, const Target& target)
    : capability_(target.capability) {
  for (const CompiledProgram& program : programs) {
    if (can_load(program, target)) programs_.push_back(&program);
  }
  std::ranges::stable_sort(programs_, std::greater(),
                           [](const CompiledProgram* each) { return capability_of(*each); });
}

bool CarriedCode::is_native(const CompiledProgram& program) const {
  return capability_of(program) == capability_;
}

std::optional<std::string> CarriedCode::compiler_label() const {
  if (programs_.empty() || !is_native(*programs_[0])) return std::nullopt;
  return fmt::format("{}{}{}", programs_[0]->compiler, kBeforeArchitecture, programs_[0]->architecture);
}

const CompiledProgram* CarriedCode::find(const Plan& plan) const {
  const std::vector<std::string> names = names_in(unit_of(plan));
  const std::vector<std::string_view> macros = split(plan.macros, '\n');
  const auto is_defined = [&](std::string_view line) {
    return line.empty() || std::ranges::count(macros, line) > 0;
  };
  const auto found = std::ranges::find_if(programs_, [&](const CompiledProgram* program) {
    const auto is_among_its = [&](const std::string& name) {
      return std::ranges::count(program->names, name) > 0;
    };
    return program->options == plan.options && std::ranges::all_of(names, is_among_its) &&
           std::ranges::all_of(split(program->macros, '\n'), is_defined);
  });
  return found != programs_.end() ? *found : nullptr;
}

std::shared_ptr<const Cubin> unpacked(const CompiledProgram& program, const Plan& plan) {
  const Place place{"the bundle's code for " + program.architecture};
  const Unit unit = unit_of(plan);
  Compilation made{program.report,
                   unpacked_from_hex(program.assembly, place),
                   {},
                   unpacked_from_hex(program.image, place)};
  // A kernel has two symbols, and a constant one. A plan that skips launches needs only some of them.
  const size_t kernels = program.symbols.size() - program.names.size();
  for (size_t i = 0; i < program.names.size() && kernels <= program.names.size(); ++i) {
    const size_t first = i + std::min(i, kernels);
    if (!(i < kernels ? unit.kernels : unit.constants).contains(program.names[i])) continue;
    made.lowered_names.push_back(program.symbols[first]);
    if (i < kernels) made.lowered_names.push_back(program.symbols[first + 1]);
  }
  if (hash_of_code(made) != program.hash ||
      made.lowered_names.size() != 2 * unit.kernels.size() + unit.constants.size())
    throw InputError(place, "it is damaged; export the bundle again");
  return std::make_shared<const Cubin>(unit, std::move(made));
}

}  // namespace tunefarm::cuda

#include "backends/data/elements.h"

#include <algorithm>
#include <cstring>

#include "backends/data/device_tools.h"
#include "backends/data/on_host.h"
#include "common/invariant.h"

namespace tunefarm::data {
namespace {

constexpr const char* kSourceOfTools =
#include "backends/data/tools.inc"
    ;

// One launch of a device's tools on some operands.
class DeviceJob {
 public:
  // Returns nothing unless one device has tools, and holds each operand that is not generated.
  static std::optional<DeviceJob> on(const Operands& operands) {
    DeviceJob job;
    const bool is_possible = job.take(operands.found, job.job_.found_at, job.buffers_[0]) &&
                             job.take(operands.expected, job.job_.expected_at, job.buffers_[1]) &&
                             job.take(operands.initial, job.job_.initial_at, job.buffers_[2]);
    if (!is_possible || job.tools_ == nullptr) return std::nullopt;
    // The tallies also stand in for each buffer that is not read, as not every driver takes a null one.
    std::ranges::replace(job.buffers_, nullptr, &job.tools_->tallies());
    return job;
  }

  // Launches the kernel, and returns how many work-groups it has.
  size_t launch(DeviceTools::Kernel kernel, const Question& question, Indices indices) {
    constexpr size_t kOfAGroup = size_t{16} * kMaxGroupSize;
    const size_t groups =
        std::min((indices.end - indices.begin + kOfAGroup - 1) / kOfAGroup, DeviceTools::kMaxGroups);
    job_.question = question;
    job_.begin = indices.begin;
    job_.end = indices.end;
    tools_->launch(kernel, groups, job_, buffers_);
    return groups;
  }

  Tally survey(const Question& question, Indices indices) {
    const size_t groups = launch(DeviceTools::Kernel::kSurvey, question, indices);
    if (groups > 1) tools_->launch(DeviceTools::Kernel::kMerge, 1, {.end = groups}, buffers_);
    Tally tally{};
    tools_->tallies().read(0, {reinterpret_cast<char*>(&tally), sizeof tally});
    return tally;
  }

 private:
  // Adds an operand, and returns whether a device's kernel can read it.
  bool take(const std::optional<Elements>& operand, int64_t& offset, DeviceMemory*& buffer) {
    offset = -1;
    if (!operand) return true;
    if (const Pattern* pattern = operand->pattern()) {
      ensure(!std::exchange(has_pattern_, true), "at most one operand is generated");
      job_.pattern = *pattern;
      return true;
    }
    const Elements::Stored* stored = operand->stored();
    if (stored == nullptr) return false;
    offset = static_cast<int64_t>(stored->offset);
    buffer = stored->memory.get();
    tools_ = buffer->tools();
    return tools_ != nullptr;
  }

  DeviceTools* tools_ = nullptr;
  Job job_{};
  DeviceTools::Buffers buffers_{};
  bool has_pattern_ = false;
};

// Returns a pointer to the memory that does not own it.
std::shared_ptr<DeviceMemory> borrowed(DeviceMemory& memory) { return {std::shared_ptr<void>(), &memory}; }

}  // namespace

std::string_view DeviceTools::source() { return kSourceOfTools; }

Elements Elements::after(size_t skipped) const {
  if (bytes() != nullptr) return bytes()->substr(skipped);
  ensure(stored() != nullptr, "generated elements begin at their first");
  return Stored{stored()->memory, stored()->offset + skipped};
}

uint64_t Elements::at(size_t index, const ElementTraits& type) const {
  uint64_t bits = 0;
  read_on_host(*this, index * type.bytes, {reinterpret_cast<char*>(&bits), type.bytes});
  return bits;
}

std::string Elements::first(size_t count_of_bytes) const {
  std::string contents(count_of_bytes, '\0');
  read_on_host(*this, 0, contents);
  return contents;
}

Amount amount_of(double number) {
  const Format format = format_of(traits_of(ElementType::kFloat64));
  return amount_in(&format, std::bit_cast<uint64_t>(number) & format.magnitude_mask);
}

Question question_of(Test test, const ElementTraits& type) {
  return {.format = format_of(type),
          .most = UINT64_MAX,
          .atol = amount_of(0),
          .rtol = amount_of(0),
          .test = test};
}

void write(DeviceMemory& memory, size_t offset, const Elements& elements, size_t bytes) {
  if (bytes == 0) return;
  std::optional<DeviceJob> job =
      DeviceJob::on({.found = Elements::Stored{borrowed(memory), offset}, .expected = elements});
  if (!job) return write_on_host(memory, offset, elements, bytes);
  if (const Elements::Stored* stored = elements.stored())
    return memory.tools()->copy(memory, offset, *stored->memory, stored->offset, bytes);
  job->launch(DeviceTools::Kernel::kFill, {},
              {0, bytes / static_cast<size_t>(elements.pattern()->format.bytes)});
}

void set_apart(const Elements::Stored& changed, const Elements& others, const ElementTraits& type,
               size_t count) {
  ensure(others.pattern() == nullptr, "elements are set apart from stored ones");
  if (count == 0) return;
  std::optional<DeviceJob> job = DeviceJob::on({.found = changed, .expected = others});
  if (!job) return set_apart_on_host(changed, others, type.bytes, count);
  job->launch(DeviceTools::Kernel::kSetApart, question_of(kEqual, type), {0, count});
}

Tally survey(const Question& question, const Operands& operands, Indices indices) {
  if (indices.begin >= indices.end) return empty_tally();
  std::optional<DeviceJob> job = DeviceJob::on(operands);
  return job ? job->survey(question, indices) : survey_on_host(question, operands, indices);
}

std::optional<size_t> find_first(Question question, const Operands& operands, Indices indices) {
  question.stops_at_first = 1;
  const Tally tally = survey(question, operands, indices);
  return tally.count > 0 ? std::optional<size_t>(tally.first) : std::nullopt;
}

}  // namespace tunefarm::data

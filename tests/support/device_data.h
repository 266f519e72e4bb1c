#pragma once

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "backends/data/elements.h"

namespace tunefarm::test {

// Patterns of every kind for a type, with `count` elements at least.
inline std::vector<data::Pattern> patterns_of_every_kind(const ElementTraits& type, size_t count) {
  std::vector<data::RandomRange> ranges{{0, 100}, {type.lowest, type.highest}, {1, 50, 7, type.lowest < 0}};
  if (type.is_floating_point) {
    ranges.insert(ranges.end(), {{-1, 1},
                                 {0.5, 1, 0.0625, true},
                                 {-3, 0.7, 0.1},
                                 {0, 1e-40},
                                 {.low = -1, .high = 1, .scale_exponent = 4},
                                 {.low = -1, .high = 1, .scale_exponent = -18}});
  }
  std::vector<data::Pattern> patterns{data::constant_pattern(type, 3),
                                      data::poison_pattern(type, ~uint64_t{5})};
  if (type.holds(static_cast<WideNumber>(count)))
    patterns.push_back(data::permutation_pattern(type, count, 6));
  for (const data::RandomRange& range : ranges)
    patterns.push_back(data::random_pattern(type, range, data::draw_64_bits(7, patterns.size())));
  data::Pattern& with_zeros = patterns.emplace_back(patterns.back());
  with_zeros.has_zeros = 1;
  with_zeros.zeros_until = count / 8;
  return patterns;
}

// Holds a device's own tools against the host's code, bit for bit. Its checks throw std::runtime_error.
class DeviceDataCheck {
 public:
  DeviceDataCheck(Accelerator& device, const ElementTraits& type, size_t count)
      : type_(type),
        count_(count),
        bytes_(count * type.bytes),
        found_{device.allocate(kOffset + bytes_, 0, 0), kOffset},
        expected_{device.allocate(kOffset + bytes_, 0, 1), kOffset} {
    require(found_.memory->tools() != nullptr, "the device has no tools");
  }

  void run() {
    for (const data::Pattern& pattern : patterns_of_every_kind(type_, count_)) {
      const std::string on_host = data::Elements(pattern).first(bytes_);
      put(found_, pattern);
      require(data::Elements(found_).first(bytes_) == on_host,
              fmt::format("a pattern of kind {} differs", pattern.kind));
    }
    check_surveys();
    check_setting_apart();
  }

 private:
  static constexpr size_t kOffset = 24;

  void require(bool holds, const std::string& what) const {
    if (!holds) throw std::runtime_error(fmt::format("{}: {}", type_.name, what));
  }

  void put(const data::Elements::Stored& place, const data::Elements& elements) const {
    data::write(*place.memory, place.offset, elements, bytes_);
  }

  // Returns the contents with some elements poisoned, and others changed in a low or a high bit.
  [[nodiscard]] std::string disturbed(std::string contents, const std::string& poison, uint64_t seed) const {
    for (size_t i = 0; i < count_; ++i) {
      const uint64_t draw = data::draw_64_bits(seed, i);
      const size_t bit = (draw >> 8) % (8 * type_.bytes);
      char* element = &contents[i * type_.bytes];
      if (draw % 4 == 0) element[bit / 8] = static_cast<char>(element[bit / 8] ^ (1 << bit % 8));
      if (draw % 16 == 1) std::memcpy(element, &poison[i * type_.bytes], type_.bytes);
    }
    return contents;
  }

  void check_surveys() {
    const data::Pattern initial = data::poison_pattern(type_, 1);
    const std::string poison = data::Elements(initial).first(bytes_);
    const std::string values = data::Elements(data::random_pattern(type_, {0, 100}, 2)).first(bytes_);
    const std::string expected = disturbed(values, poison, 3);
    const std::string found = disturbed(expected, poison, 4);
    put(found_, expected);
    put(expected_, found_);  // a copy on the device
    put(found_, found);

    using namespace data;
    for (const data::Test test :
         {kUnequal, kEqual, kNotTolerated, kWritten, kFarFromZero, kMagnitudes, kChecksum}) {
      data::Question question = question_of(test, type_);
      question.atol = amount_of(1e-3);
      question.rtol = amount_of(type_.default_rtol);
      question.has_poison = 1;
      question.least = 1;
      question.sum_exponent = -20;
      const Operands on_device{found_, expected_, initial};
      const Operands on_host{found, expected, initial};
      const Tally theirs = survey(question, on_device, {3, count_});
      const Tally ours = survey(question, on_host, {3, count_});
      require(ours.count > 0 && std::memcmp(&theirs, &ours, sizeof ours) == 0,
              fmt::format("the tally of test {} differs", question.test));
      require(find_first(question, on_device, {count_ / 2, count_}) ==
                  find_first(question, on_host, {count_ / 2, count_}),
              fmt::format("the first element of test {} differs", question.test));
    }
  }

  void check_setting_apart() {
    const std::string others = data::Elements(expected_).first(bytes_);
    std::string wanted = data::Elements(found_).first(bytes_);
    for (size_t at = 0; at < bytes_; at += type_.bytes) {
      if (wanted.compare(at, type_.bytes, others, at, type_.bytes) == 0)
        wanted[at] = static_cast<char>(~wanted[at]);
    }
    data::set_apart(found_, expected_, type_, count_);
    require(data::Elements(found_).first(bytes_) == wanted, "other elements are set apart");
  }

  const ElementTraits& type_;
  size_t count_;
  size_t bytes_;
  data::Elements::Stored found_;
  data::Elements::Stored expected_;
};

}  // namespace tunefarm::test

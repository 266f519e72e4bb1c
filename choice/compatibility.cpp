#include "choice/compatibility.h"

#include <algorithm>
#include <set>

#include "choice/size_evidence.h"

namespace tunefarm {
namespace {

constexpr size_t kMaxOfAKind = 8;

// Returns the baseline, and then the first few valid configurations that have not failed on this model.
// Returns none if there is no problem, or its constraints leave nothing at this size.
std::vector<Config> baseline_then_valid_configs(const Inquiry& inquiry) {
  if (!inquiry.catalog.problem) return {};
  const Space space = space_of(*inquiry.catalog.problem, inquiry.sizes, &inquiry.device);
  if (!space.first()) return {};
  std::vector<Config> configs{space.config_at(opening_of(*inquiry.catalog.problem, space).baseline)};
  Space::Cursor cursor(space);
  for (auto point = cursor.next(); point && configs.size() < kMaxOfAKind; point = cursor.next()) {
    Config config = space.config_at(*point);
    if (!inquiry.failure_here(config)) configs.push_back(std::move(config));
  }
  return configs;
}

std::vector<Config> compatible_at_asked_size(const Inquiry& inquiry) {
  std::vector<const Measurements*> known;
  std::set<std::string> wrong;
  std::set<std::string> failed;
  for (const Measurements& measured : inquiry.catalog.measurements) {
    if (!inquiry.can_use(measured) || !inquiry.source_changes(measured).empty()) continue;
    known.push_back(&measured);
    for (const Measurements::Entry& entry : measured.entries) {
      if (entry.status == Status::kWrongResult) wrong.insert(config_key(entry.config));
      if (inquiry.counts_against(measured, entry)) failed.insert(config_key(entry.config));
    }
  }

  // Sort them so that the result does not depend on the catalog's order. Recordings come last.
  std::ranges::sort(known, {}, [](const Measurements* each) {
    return std::tuple(!each->source_hash.exists(), each->device.model_key(), each->device.device_class(),
                      each->sizes);
  });

  std::vector<Config> passed;
  for (const Measurements* measured : known) {
    for (const Measurements::Entry& entry : measured->entries) {
      if (passed.size() == kMaxOfAKind) break;
      if (!failed.contains(config_key(entry.config)) && !inquiry.why_unfit(entry.config))
        passed.push_back(entry.config);
    }
  }

  // The trials that passed go right after the baseline.
  std::vector<Config> configs = baseline_then_valid_configs(inquiry);
  configs.insert(configs.begin() + (configs.empty() ? 0 : 1), passed.begin(), passed.end());
  for (Config& checked : decisions::checked_at_derived_sizes(inquiry)) {
    if (!failed.contains(config_key(checked)) && !inquiry.why_unfit(checked))
      configs.push_back(std::move(checked));
  }
  std::erase_if(configs, [&](const Config& config) {
    return wrong.contains(config_key(config)) || inquiry.failure_here(config).has_value();
  });
  return configs;
}

// Returns the question at a spread of sizes and limits: from round sizes, at which most configurations are
// valid, to odd and tiny ones, and from large work-groups to small ones.
std::vector<Question> sample_questions(const Inquiry& inquiry) {
  const Sizes& main_size = inquiry.catalog.main_size;
  std::vector<Question> samples;
  const auto add_sample = [&]() -> Question& { return samples.emplace_back(inquiry.question); };

  for (int64_t unit = 256; unit >= 1; unit /= 2) {
    Question& odd_multiples = add_sample();
    for (const auto& [name, size] : main_size) odd_multiples.size_changes[name] = (size / unit | 1) * unit;
  }
  for (const Sizes& sizes : inquiry.catalog.problem->sizes_to_check(main_size))
    add_sample().size_changes = sizes;
  Question& ones = add_sample();
  for (const auto& size : main_size) ones.size_changes[size.first] = 1;

  for (const char* type : {"gpu", "cpu"}) {
    for (const int64_t items : {1024, 256, 64}) {
      add_sample().device = {.type = type,
                             .limits = {.max_group_size = items,
                                        .max_group_size_x = items,
                                        .max_group_size_y = items,
                                        .max_group_size_z = items,
                                        .local_memory = 64 * items,
                                        .max_buffer = int64_t{1} << 40,
                                        .compute_units = 1,
                                        .vector_width = 1}};
    }
  }
  return samples;
}

// Returns the compatible configurations that can run at a sample's size and limits.
std::vector<Config> compatible_at_sample(const Catalog& catalog, const Question& sample) {
  try {
    const Inquiry inquiry(catalog, sample);
    std::vector<Config> configs = compatible_at_asked_size(inquiry);
    std::erase_if(configs, [&](const Config& config) { return !inquiry.can_borrow(config); });
    return configs;
  } catch (const InputError&) {
    return {};  // the problem's expressions need not hold at a size that nobody asked for
  }
}

// Returns a fixed list for a header, which cannot search the space for a valid configuration. It has the
// first choice of every sample, and then their other choices.
std::vector<Config> compatible_at_any_size(const Inquiry& inquiry) {
  std::vector<Config> configs;
  std::vector<Config> other_choices;
  for (const Question& sample : sample_questions(inquiry)) {
    const std::vector<Config> choices = compatible_at_sample(inquiry.catalog, sample);
    if (choices.empty()) continue;
    configs.push_back(choices[0]);
    other_choices.insert(other_choices.end(), choices.begin() + 1, choices.end());
  }
  configs.insert(configs.end(), other_choices.begin(), other_choices.end());
  return configs;
}

}  // namespace

std::vector<Config> compatible_configs(const Inquiry& inquiry) {
  std::vector<Config> configs = inquiry.coverage == Coverage::kAskedSize ? compatible_at_asked_size(inquiry)
                                                                         : compatible_at_any_size(inquiry);
  std::set<std::string> checked;
  for (const Config& config : decisions::checked_at_derived_sizes(inquiry))
    checked.insert(config_key(config));
  std::stable_partition(configs.begin(), configs.end(),
                        [&](const Config& config) { return checked.contains(config_key(config)); });
  return configs;
}

bool is_default(const Inquiry& inquiry, const Config& config) {
  const std::vector<Config> configs = baseline_then_valid_configs(inquiry.at(inquiry.catalog.main_size));
  return !configs.empty() && std::ranges::is_permutation(configs[0], config);
}

}  // namespace tunefarm

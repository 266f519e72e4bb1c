#include "coordinator/run/starting_points.h"

#include <algorithm>
#include <cmath>

#include "common/wire/convert.h"
#include "problem/problem.h"

namespace tunefarm {
namespace {

// A folder holds hundreds of files, whose configurations must not take a search's whole budget.
constexpr size_t kMaxStartingPoints = 8;
// A file of another model counts as far away as one whose size differs by a factor of about three.
constexpr double kDistanceOfOtherModel = 1;

// Sums the differences of the sizes that both have. A file's entries differ only in their batch size, so the
// nearest by this measure is the one that vLLM and SGLang look up.
double difference_between(const Sizes& wanted, const Sizes& offered) {
  double difference = 0;
  for (const auto& [name, size] : offered) {
    if (const auto found = wanted.find(name); found != wanted.end())
      difference += std::abs(static_cast<double>(found->second) - static_cast<double>(size));
  }
  return difference;
}

// The configuration that one file has for a search.
struct FileOffer {
  Config config;
  double distance;
};

FileOffer offer_of(const wire::StartingPoints& file, const Descriptor& device, const Sizes& sizes) {
  const auto nearest = std::ranges::min_element(file.entries(), {}, [&](const auto& entry) {
    return difference_between(sizes, sizes_from(entry.sizes()));
  });
  const bool is_own_model = Descriptor{.model = file.model()}.model_key() == device.model_key();
  return {config_from(nearest->config()),
          distance_between(sizes, sizes_from(nearest->sizes())) + (is_own_model ? 0 : kDistanceOfOtherModel)};
}

}  // namespace

std::vector<Point> choose_starting_points(const std::vector<wire::StartingPoints>& files,
                                          const Descriptor& device, const Sizes& sizes, const Space& space,
                                          const Point& baseline) {
  std::vector<FileOffer> offers;
  for (const wire::StartingPoints& file : files) {
    if (!file.entries().empty()) offers.push_back(offer_of(file, device, sizes));
  }
  std::ranges::stable_sort(offers, {}, &FileOffer::distance);

  std::vector<Point> chosen;
  for (const FileOffer& offer : offers) {
    const std::optional<Point> point = locate(space.axes(), offer.config, &baseline);
    if (!point || *point == baseline || std::ranges::count(chosen, *point) > 0 || !space.contains(*point))
      continue;
    chosen.push_back(*point);
    if (chosen.size() == kMaxStartingPoints) break;
  }
  return chosen;
}

}  // namespace tunefarm

#include "app/compare/compare.h"

#include <fmt/format.h>

#include "app/catalog_lookup.h"
#include "app/compare/trials.h"
#include "app/compare/winners.h"
#include "app/store_access.h"
#include "choice/bundle.h"
#include "common/gzip.h"
#include "common/text.h"
#include "db/catalogs.h"

namespace tunefarm::app {
namespace {

// One of the two things that are compared, A or B.
struct Side {
  enum class Kind : uint8_t { kCampaign, kBundle, kProblemFile };

  Kind kind;
  std::vector<Winner> winners;
  CompareTrials::FilesOf files_of;
};

// Reads both sides, pairs their winners, runs the trials that are needed, and judges each change.
class Comparer {
 public:
  Comparer(const CompareOptions& options, const Reporter& reporter)
      : options_(options), reporter_(reporter) {}

  std::vector<Change> run() {
    const Side before = read_side(options_.before);
    if (before.kind == Side::Kind::kProblemFile)
      throw InputError(Place{options_.before}, "it is no bundle in UTF-8; `tunefarm export` writes one");
    Side after = read_side(options_.after);
    CompareTrials trials(options_, before.files_of, after.files_of);
    const bool is_file = after.kind == Side::Kind::kProblemFile;
    std::vector<Change> changes =
        is_file ? pair_with_file(before.winners, trials) : pair_winners(before.winners, after.winners);
    for (Change& change : changes) {
      // If this machine can run a problem file, it is checked now, whatever the store says of it.
      const bool runs_file = is_file && change.after &&
                             trials.device_like(change.after->device, *change.after->catalog->problem);
      classify_shipped(change, /*trusts_earlier_checks=*/!runs_file);
      auto racer = CompareTrials::Racer::kNone;
      if (options_.races && change.after && change.after->timing) racer = CompareTrials::Racer::kWinner;
      trials.complete(change, runs_file ? CompareTrials::Racer::kShipped : racer);
      judge(change, options_.threshold_percent / 100);
    }
    return changes;
  }

 private:
  // Opens the store on first use, because comparing two bundles needs none.
  StoreReader& store() { return (access_ ? *access_ : access_.emplace(options_.store, reporter_)).store(); }

  Side read_side(const std::string& name) {
    if (!names_a_file(name) && name.find('/') == std::string::npos) return read_campaign(name);
    std::error_code missing;
    if (!std::filesystem::is_regular_file(name, missing))
      throw InputError(Place{name}, "there is no such file");
    const std::string bytes = read_file(name, kMaxBundleBytes + 1);
    if (!is_bundle(gunzip(bytes, kMaxBundleBytes, Place{name})))
      return {Side::Kind::kProblemFile, {}, [name](const Catalog&) { return ProblemFiles::on_disk(name); }};
    Side side{Side::Kind::kBundle, {}, [](const Catalog& catalog) { return catalog.problem->files; }};
    for (Catalog& catalog : read_bundle(bytes, name))
      std::ranges::move(winners_of(std::move(catalog)), std::back_inserter(side.winners));
    return side;
  }

  Side read_campaign(const std::string& name) {
    const StoredCampaign campaign = campaign_called(store(), name);
    if (campaign.id != name) reporter_.info(fmt::format("{} is campaign {}", printable(name), campaign.id));
    const auto files_of = [this](const Catalog& catalog) {
      // The catalog has all files of a problem without data files, so a reader's key is enough.
      const ProblemFiles& known = catalog.problem->files;
      if (std::ranges::none_of(known.entries(), [](const auto& file) { return is_data_file(file.first); }))
        return known;
      const std::optional<wire::Problem> whole = store().find_problem(catalog.problem->hash);
      if (!whole) throw InputError("the store lacks its files");
      return from_wire(*whole).files;
    };
    return {Side::Kind::kCampaign, winners_of(store(), campaign), files_of};
  }

  // Returns the catalog of B's problem file, under A's method, with the store's measurements.
  Catalog catalog_of_file(const std::vector<Winner>& before) {
    const ProblemFiles files = ProblemFiles::on_disk(options_.after);
    const std::string name = load_problem(files, {.reads_data = false}).name;
    auto namesake = std::ranges::find_if(
        before, [&](const Winner& each) { return split(each.catalog->name, '@')[0] == name; });
    if (namesake == before.end()) namesake = before.begin();
    const bool has_method = namesake != before.end() && namesake->catalog->problem;
    Catalog catalog = catalog_for_file(store(), files,
                                       has_method ? namesake->catalog->problem->overrides.method : Method());
    add_measurements_to(catalog, store());
    return catalog;
  }

  // Pairs A's winners with a problem file. The file is run at each of A's sizes, on each of A's devices that
  // this machine has. For other devices, the store's winners of that file are used.
  std::vector<Change> pair_with_file(const std::vector<Winner>& before, CompareTrials& trials) {
    const auto catalog = std::make_shared<const Catalog>(catalog_of_file(before));
    const bool has_one_problem =
        std::ranges::all_of(before, [&](const Winner& each) { return each.catalog == before[0].catalog; });
    std::vector<Change> changes = pair_winners(before, winners_of(*catalog));
    std::erase_if(changes, [&](const Change& change) {
      return !has_one_problem && change.either().catalog->name != catalog->name;
    });
    for (Change& change : changes) {
      if (change.after) continue;
      const ChosenDevice* device = trials.device_like(change.before->device, *catalog->problem);
      if (device == nullptr) continue;
      const auto name = &Sizes::value_type::first;
      change.is_size_missing = !std::ranges::equal(change.before->sizes, catalog->main_size, {}, name, name);
      if (!change.is_size_missing) change.after = Winner{catalog, device->descriptor, change.before->sizes};
    }
    return changes;
  }

  const CompareOptions& options_;
  const Reporter& reporter_;
  std::optional<ReadAccess> access_;
};

}  // namespace

size_t Comparison::worse() const {
  return static_cast<size_t>(std::ranges::count_if(changes, &Change::is_worse));
}

bool Comparison::has_nothing_in_common() const {
  return worse() == 0 &&
         std::ranges::none_of(changes, [](const Change& change) { return change.before && change.after; });
}

Comparison compare(const CompareOptions& options, const Reporter& reporter) {
  return {Comparer(options, reporter).run(), options.threshold_percent};
}

}  // namespace tunefarm::app

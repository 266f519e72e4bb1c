#pragma once

#include <memory>
#include <string>

#include "choice/chain.h"
#include "db/redis_store.h"

namespace tunefarm {

// Returns whether the run's log may hold a wrong result for its source, or a failure at a derived size. It
// is false for most runs, whose logs then need not be read.
bool may_have_wrong_result(const wire::Run& run);
// Returns whether the store has a catalog of that name.
bool has_results(StoreReader& store, const std::string& name);
// Throws the std::runtime_error for a problem that has no profile.
[[noreturn]] void throw_no_profile(StoreReader& store, const std::string& name);

// Reads a problem's catalog without its measurements, which are slow to read. If `problem` is given, it is
// used instead of the store's current source. Throws std::runtime_error if the store has no such name.
Catalog read_catalog(StoreReader& store, const std::string& name,
                     std::shared_ptr<const Problem> problem = nullptr);
// Adds the measurements on which an answer can be based; see keep_checked().
void add_measurements_to(Catalog& catalog, StoreReader& store);
// Adds the measurements where a listing needs them, and replaces the winners that they show to be wrong.
void prepare_listing(Catalog& catalog, StoreReader& store);
// Returns a catalog with the measurements of those runs of the problem's source that `is_wanted` accepts, and
// the hazards that any other has found, as those count on every device. Returns nothing if none of this may
// hold a wrong result. `problem` must outlive the catalog.
std::optional<Catalog> catalog_of_wrong_results(StoreReader& store, const Problem& problem,
                                                const std::function<bool(const wire::Run&)>& is_wanted);
// Returns the stored profile of a run's device and size, if that is the run's winner and was checked alike.
std::optional<Profile> stored_profile_of(StoreReader& store, const std::string& name, const wire::Run& run,
                                         const Config& winner);
// Returns the name by which users know a problem's file: its origin if known, else its main file.
std::string origin_of(const ProblemFiles& files);

// Calls choose(), and reads the measurements into `catalog` only if the choice needs them.
Choice choose_from_store(Catalog& catalog, StoreReader& store, const Question& question);

// Returns the pins of the device's model. Their descriptors are left exactly as stored, because a batch needs
// those to withdraw them.
std::vector<Pin> stored_pins(StoreReader& store, const std::string& name, const Descriptor& device);

// Returns the stored files of the catalog's source, or nothing if it has no source or the files are gone.
std::optional<wire::Problem> files_of(StoreReader& store, const Catalog& catalog, bool with_data);

// Counts what became of the profiles, portfolios and pins of an imported catalog.
struct Merged {
  size_t added = 0;
  size_t known = 0;
  size_t outranked = 0;  // the store kept its own; an outranked profile goes to the history
};
// Merges a catalog from elsewhere into the store. It is idempotent. The catalog's source becomes the current
// one if the store has none, or if `takes_source` is set and the catalog has its problem.
Merged merge_catalog(RedisStore& store, const Catalog& theirs, int64_t now, bool takes_source);

}  // namespace tunefarm

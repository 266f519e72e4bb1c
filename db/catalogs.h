#pragma once

#include <memory>
#include <string>

#include "choice/chain.h"
#include "db/redis_store.h"

namespace tunefarm {

// Most runs have none, and their logs then need not be read.
bool may_have_wrong_result(const wire::Run& run);
// Whether the store has a catalog of that name.
bool has_results(StoreReader& store, const std::string& name);
[[noreturn]] void throw_no_profile(StoreReader& store, const std::string& name);

// All but the measurements, which take long to read. With a `problem`, that stands for the current source.
// Throws std::runtime_error where the store knows no such name.
Catalog read_catalog(StoreReader& store, const std::string& name,
                     std::shared_ptr<const Problem> problem = nullptr);
// Those that an answer can rest on.
void add_measurements_to(Catalog& catalog, StoreReader& store);
// Adds the measurements where a listing needs them, and replaces the winners that they show to be wrong.
void prepare_listing(Catalog& catalog, StoreReader& store);
// The measurements of the wanted runs of the problem's source; nothing where they hold no wrong result. The
// problem must outlive it.
std::optional<Catalog> catalog_of_wrong_results(StoreReader& store, const Problem& problem,
                                                const std::function<bool(const wire::Run&)>& is_wanted);
// What names a problem's file to users, as well as that is known.
std::string origin_of(const ProblemFiles& files);

// As choose(), with the measurements where it needs them.
Choice choose_from_store(Catalog& catalog, StoreReader& store, const Question& question);

// A model's pins with their descriptors as they were stored, which is how a batch withdraws them.
std::vector<Pin> stored_pins(StoreReader& store, const std::string& name, const Descriptor& device);

// Of the catalog's source, as the store has them.
std::optional<wire::Problem> files_of(StoreReader& store, const Catalog& catalog, bool with_data);

// Of the records in a catalog from elsewhere.
struct Merged {
  size_t added = 0;
  size_t known = 0;
  size_t outranked = 0;  // the store's own stay; such profiles go to the history
};
// Doing it twice changes nothing more. Their source becomes the current one where there is none, or if asked.
Merged merge_catalog(RedisStore& store, const Catalog& theirs, int64_t now, bool takes_source);

}  // namespace tunefarm

#pragma once

#include <string>

#include "choice/chain.h"
#include "db/store.h"

// Finds a problem's catalog in the store, by the name or file that the user gave.
namespace tunefarm::app {

// Returns the name under which a problem is stored for a back end. That is the back end's version of a
// built-in name, unless the store has only the plain name, which may be a problem of the user's own.
std::string stored_name(StoreReader& store, const std::string& backend, const std::string& name);

// Returns whether the name ends like a problem's or a bundle's file. It does not look at the disk.
bool names_a_file(const std::string& name);
// Reads a problem's catalog, without its measurements. `name` is the problem's name or its file; a file then
// counts as the current source. Throws if the store has no results for it.
Catalog open_catalog(StoreReader& store, const std::string& name, const Method& method = {});
// Reads the catalog for a problem's files, as open_catalog() does, but returns an empty one if the store has
// no results under that name.
Catalog catalog_for_file(StoreReader& store, const ProblemFiles& files, const Method& method);

// Gives a question that has no device this machine's device for the catalog's problem.
void complete_device(Question& question, const Catalog& catalog);
// Opens the catalog for a question, whose device it completes.
Catalog open_catalog_for(Question& question, StoreReader& store, const std::string& name,
                         const Method& method = {});

}  // namespace tunefarm::app

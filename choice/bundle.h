#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "choice/catalog.h"
#include "common/json_value.h"

// A bundle holds catalogs in one JSON file. docs/export.md describes the format.
namespace tunefarm {

constexpr int kBundleVersion = 1;
constexpr size_t kMaxBundleBytes = size_t{256} << 20;

inline constexpr const char* kBundleFormat = "tunefarm bundle";

// Writes a bundle problem by problem, so that only one need be in memory. It leaves out unfinished profiles
// and the problems' data files.
class BundleWriter {
 public:
  // Receives the bundle's text, piece by piece.
  using Sink = std::function<void(std::string_view)>;

  explicit BundleWriter(Sink sink);
  void add(const Catalog& catalog);
  void finish();

 private:
  Sink sink_;
  bool is_empty_ = true;
};

std::string write_bundle(const std::vector<Catalog>& catalogs);
// Returns whether the text, which must not be gzipped, is a bundle. It only looks for the format's name, so
// that a damaged bundle is still recognized.
bool is_bundle(std::string_view text);
// Parses a bundle, gzipped or not. Throws InputError if it is invalid or of another version. `file` is for
// error messages.
std::vector<Catalog> read_bundle(std::string_view bytes, const std::string& file);

// Returns the catalog of a bundle's problem, which needs no name if it is the only one. Throws InputError.
Catalog catalog_in_bundle(std::string_view bytes, const std::string& file,
                          const std::optional<std::string>& problem);
// Returns the name that `problem` means among those of a bundle's problems. Throws InputError.
std::string problem_meant(const std::vector<std::string>& names, const std::optional<std::string>& problem,
                          const std::string& file);

// Returns a portfolio's JSON as a bundle has it, which is without its device.
Json json_of(const Portfolio& portfolio);

}  // namespace tunefarm

#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "choice/catalog.h"
#include "common/json_value.h"

// Catalogs as one JSON file; docs/export.md describes it.
namespace tunefarm {

constexpr int kBundleVersion = 1;
constexpr size_t kMaxBundleBytes = size_t{256} << 20;

inline constexpr const char* kBundleFormat = "tunefarm bundle";

// Writes a bundle problem by problem, so that only one need be in memory. It leaves out unfinished profiles
// and the problems' data files.
class BundleWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit BundleWriter(Sink sink);
  void add(const Catalog& catalog);
  void finish();

 private:
  Sink sink_;
  bool is_empty_ = true;
};

std::string write_bundle(const std::vector<Catalog>& catalogs);
// By its mark alone, so that a damaged bundle is still called one. The text is not gzipped.
bool is_bundle(std::string_view text);
// Gzipped or not. Throws InputError, also for a newer version. `file` is for messages.
std::vector<Catalog> read_bundle(std::string_view bytes, const std::string& file);

// As a bundle has it: without its device.
Json json_of(const Portfolio& portfolio);

}  // namespace tunefarm

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "choice/inquiry.h"

namespace tunefarm::decisions {

// What a catalog says of the sizes at which one configuration is right. Every device that the inquiry admits
// has a say, because a missed tail or bound is a fault of the code.
class SizeEvidence {
 public:
  // A run in which the configuration passed.
  struct Record {
    const Descriptor* device;
    const Sizes* tuned;
    int64_t at;  // Unix time
    bool is_fresh;
    bool is_verified;
    bool was_finalist;
    const CheckRecord* check = nullptr;                 // null unless it was checked at derived sizes
    const std::vector<Sizes>* checked_sizes = nullptr;  // only a profile lists them
  };

  // The inquiry must outlive it. For an answer that rests on an earlier source, pass that source's hash, as
  // its records count too. Stale records count until the configuration has been checked anew.
  SizeEvidence(const Inquiry& inquiry, Config config, const SourceHash& earlier_source);

  [[nodiscard]] bool was_finalist() const;
  // Returns the check at derived sizes that is nearest to the question, or null if there is none.
  [[nodiscard]] const Record* nearest_check() const;
  // Returns the sizes of the problem's own at which a record's run checked it, the tuned one first.
  [[nodiscard]] std::vector<Sizes> own_sizes_of(const Record& record) const;
  // Returns the derived sizes at which it failed, each once.
  [[nodiscard]] std::vector<Sizes> failed_sizes() const;

  // The next two return the texts of conditions, of which one must hold.
  // These hold at exactly the sizes at which it passed.
  [[nodiscard]] std::vector<std::string> where_it_passed() const;
  // These hold where it may run in spite of failed_sizes(), which must not be empty.
  [[nodiscard]] std::vector<std::string> where_it_is_safe() const;

  // Returns conditions of which one holds wherever it has passed a comparison at a size at least as awkward.
  [[nodiscard]] std::vector<Expression> where_it_is_verified() const;

 private:
  void add_profile(const Profile& profile);
  void add_portfolio(const Portfolio& portfolio);
  void add_measurements(const Measurements& measured);

  [[nodiscard]] std::optional<Expression> condition_of(const Record& record) const;
  // Returns whether a failure at these sizes outweighs the record's pass there. The asking model counts
  // before others, then a finalist's check, and then the newer record.
  [[nodiscard]] bool is_refuted(const Record& passing, const Sizes& sizes) const;
  // Returns the conditions for exactly the sizes at which the records passed. It leaves out those where one
  // of `known` holds, and those that the table will not be asked about.
  [[nodiscard]] std::vector<std::string> exact_passes(const std::vector<Record>& records,
                                                      const std::vector<Expression>& known) const;

  const Inquiry& inquiry_;
  Config config_;
  std::vector<Record> records_;
};

// Returns the configurations that were checked at derived sizes with the current problem, on any device that
// the inquiry admits. Their order does not depend on the catalog's.
std::vector<Config> checked_at_derived_sizes(const Inquiry& inquiry);

}  // namespace tunefarm::decisions

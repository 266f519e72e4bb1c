#pragma once

#include <string>
#include <vector>

#include "common/json_value.h"
#include "problem/recording/recording.h"

// What the readers and writers of recordings share.
namespace tunefarm::formats {

// A JSON object with one long member, "cache" or "results", whose entries are parsed one at a time. It may
// end anywhere inside that member, and hold the NaN and Infinity that Python writes, which become null.
class Document {
 public:
  Document(std::string text, std::string path);

  [[nodiscard]] const std::string& list_key() const { return list_key_; }  // empty where it has neither
  [[nodiscard]] bool is_unclosed() const { return unclosed_; }
  [[nodiscard]] const Json& header() const { return header_; }  // the other members
  [[nodiscard]] Place place() const { return {path_}; }

  struct Entry {
    std::string key;  // in a cache
    Json fields;
    Place place;
  };
  [[nodiscard]] size_t size() const { return spans_.size(); }
  [[nodiscard]] Entry entry(size_t index) const;

 private:
  struct Span {
    size_t begin;
    size_t end;
    int line;
  };
  Span scan();

  std::string text_;
  std::string path_;
  std::string list_key_;
  std::vector<Span> spans_;
  bool unclosed_ = false;
  Json header_;
};

Recording read_cache(const Document& document);
Recording read_t4(const Document& document);

// Both formats are read and written through Kernel Tuner's fields, of a trial and of the header. What they
// cannot say stands under the key "tunefarm", and what we have no place for is kept in `extras`.
Outcome outcome_from(Json fields);
Json fields_of(const Outcome& outcome);
Recording::Header header_from(Json fields, std::vector<Axis>& axes, const Place& place);
Json fields_of(const Recording& recording);

// A problem size of Kernel Tuner or T1, a number or up to three, as problem_x, problem_y and problem_z.
Sizes sizes_from_extent(const Json& extent);

}  // namespace tunefarm::formats

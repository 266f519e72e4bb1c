#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/json_value.h"
#include "problem/recording/recording.h"

// What the readers and writers of recordings share.
namespace tunefarm::formats {

// A JSON object with one long member, "cache" (Kernel Tuner) or "results" (T4), whose entries are parsed one
// at a time. The text may be truncated anywhere inside that member. It may hold the NaN and Infinity that
// Python writes, which become null.
class Document {
 public:
  // `path` is for error messages. Throws InputError for malformed text.
  Document(std::string text, std::string path);

  // Returns the name of the long member, if it has either.
  [[nodiscard]] const std::optional<std::string>& list_key() const { return list_key_; }
  [[nodiscard]] bool is_unclosed() const { return unclosed_; }  // whether the text is truncated
  [[nodiscard]] const Json& header() const { return header_; }  // the other members
  [[nodiscard]] Place place() const { return {path_}; }

  struct Entry {
    std::optional<std::string> key;  // only in a Kernel Tuner cache
    Json fields;
    Place place;
  };
  // Returns the number of complete entries.
  [[nodiscard]] size_t size() const { return spans_.size(); }
  // Parses one entry. Throws InputError unless it is a valid JSON object.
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
  std::optional<std::string> list_key_;
  std::vector<Span> spans_;
  bool unclosed_ = false;
  Json header_;
};

// These read a Kernel Tuner cache and T4 results. They throw InputError.
Recording read_cache(const Document& document);
Recording read_t4(const Document& document);

// These convert a trial and a header from and to Kernel Tuner's fields, through which both formats are read
// and written. What those fields cannot express goes under the key "tunefarm", and fields that tunefarm has
// no place for are kept in `extras`. header_from() appends the declared parameters to `axes`.
Outcome outcome_from(Json fields);
Json fields_of(const Outcome& outcome);
Recording::Header header_from(Json fields, std::vector<Axis>& axes, const Place& place);
Json fields_of(const Recording& recording);

// Converts a problem size of Kernel Tuner or T1, which is a number or a list of up to three, to the sizes
// problem_x, problem_y and problem_z. Anything but a non-negative integer is skipped.
Sizes sizes_from_extent(const Json& extent);

}  // namespace tunefarm::formats

#include "views/assurance.h"

#include <fmt/format.h>

#include "choice/assurance_format.h"

namespace tunefarm {

Json checked_json(const std::optional<Assurance>& assurance, const std::vector<Sizes>& own_sizes) {
  if (!assurance) return {};
  Json object = json_of(*assurance);
  object["sizes"] = json_of(own_sizes);
  object["text"] = sentences_of(*assurance, own_sizes);
  return object;
}

std::string checked_in_brief(const Assurance& assurance) {
  std::string text = fmt::format("against {}", in_words(assurance.reference));
  if (assurance.sanitizing) text += assurance.sanitizing->has_run ? "; sanitized" : "; not sanitized";
  if (assurance.check && !assurance.check->coverage.failed.empty()) text += "; FAILED at other sizes";
  if (assurance.doubt) text += "; NOT VERIFIED: " + *assurance.doubt;
  return text;
}

}  // namespace tunefarm

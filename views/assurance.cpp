#include "views/assurance.h"

#include <fmt/format.h>

#include "choice/assurance_format.h"

namespace tunefarm {

std::string checked_in_brief(const Assurance& assurance) {
  std::string text = fmt::format("against {}", in_words(assurance.reference));
  if (assurance.sanitizing) text += assurance.sanitizing->has_run ? "; sanitized" : "; not sanitized";
  if (assurance.check && !assurance.check->coverage.failed.empty()) text += "; FAILED at other sizes";
  if (assurance.doubt) text += "; NOT VERIFIED: " + *assurance.doubt;
  return text;
}

}  // namespace tunefarm

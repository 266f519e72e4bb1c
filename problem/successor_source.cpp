#include "problem/successor_source.h"

#include <fmt/format.h>

#include "common/hash.h"
#include "common/text.h"

namespace tunefarm {
namespace {

std::string start_of_succession_line(std::string_view text_before) {
  return fmt::format("// With the hash {}, this stands for ", hash_of(trimmed(text_before)));
}

}  // namespace

std::string succession_line(const Source& successor, const Source& predecessor) {
  return start_of_succession_line(successor.text) + predecessor.hash + "\n";
}

std::string lasting_hash_of(const Source& source) {
  const std::string_view text = trimmed(source.text);
  const std::string_view last_line = text.substr(text.rfind('\n') + 1);
  if (!last_line.starts_with("//")) return source.hash;
  const std::string start = start_of_succession_line(text.substr(0, text.size() - last_line.size()));
  return last_line.starts_with(start) ? std::string(last_line.substr(start.size())) : source.hash;
}

}  // namespace tunefarm

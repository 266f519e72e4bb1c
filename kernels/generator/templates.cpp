#include "kernels/generator/templates.h"

#include "common/text.h"

namespace tunefarm::kernels {

std::string fill_template(const std::string& name, const Words& words) {
  static const std::map<std::string, std::string_view> templates{
#include "kernels/templates.inc"
  };

  std::string text;
  for (std::string_view line : split(trimmed(templates.at(name)), '\n')) {
    const std::string_view whole = trimmed(line);
    // A word that is alone on its line may expand to any number of lines, including none.
    if (whole.starts_with("${") && whole.find('}') + 1 == whole.size()) {
      const std::string& value = words.at(std::string(whole.substr(2, whole.size() - 3)));
      for (const std::string_view inner :
           value.empty() ? std::vector<std::string_view>() : split(trimmed(value), '\n'))
        text.append(inner.starts_with('#') || inner.empty() ? "" : line.substr(0, line.find('$')))
            .append(inner)
            .append("\n");
      continue;
    }

    for (size_t at = line.find("${"); at != std::string_view::npos; at = line.find("${")) {
      const size_t end = line.find('}', at);
      text.append(line.substr(0, at)).append(words.at(std::string(line.substr(at + 2, end - at - 2))));
      line.remove_prefix(end + 1);
    }
    text.append(line).append("\n");
  }
  return text;
}

}  // namespace tunefarm::kernels

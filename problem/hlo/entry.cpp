#include "problem/hlo/entry.h"

#include "common/text.h"

namespace tunefarm::hlo {
namespace {

std::optional<size_t> site_marked_on(const Instruction& instruction) {
  constexpr std::string_view kMark = "tunefarm_site=\"";
  const auto attribute = instruction.attributes.find("frontend_attributes");
  if (attribute == instruction.attributes.end()) return std::nullopt;
  const std::string_view text = attribute->second;
  const size_t mark = text.find(kMark);
  if (mark == std::string_view::npos) return std::nullopt;
  return parse_number<size_t>(split(text.substr(mark + kMark.size()), '"')[0]);
}

}  // namespace

Entry::Entry(const Graph& graph) : results(graph.values[graph.module.entry].returned) {
  for (const size_t parameter : graph.module.computations[graph.module.entry].parameters) {
    const Graph::Leaves& leaves = graph.values[graph.module.entry].of_instructions[parameter];
    arguments.insert(arguments.end(), leaves.begin(), leaves.end());
  }
}

Graph::Leaves Entry::all() const {
  Graph::Leaves tensors = arguments;
  tensors.insert(tensors.end(), results.begin(), results.end());
  return tensors;
}

std::map<size_t, Graph::Leaves> sites_of(const Graph& graph) {
  std::map<size_t, Graph::Leaves> sites;
  for (size_t computation = 0; computation < graph.values.size(); ++computation) {
    const std::vector<Graph::Leaves>& values = graph.values[computation].of_instructions;
    for (size_t index = 0; index < values.size(); ++index) {
      const std::optional<size_t> site =
          site_marked_on(graph.module.computations[computation].instructions[index]);
      if (site && values[index].size() == 1) sites[*site].push_back(values[index][0]);
    }
  }
  return sites;
}

}  // namespace tunefarm::hlo

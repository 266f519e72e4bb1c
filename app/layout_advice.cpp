#include "app/layout_advice.h"

#include <fmt/format.h>

#include "app/problem_argument.h"
#include "problem/hlo/entry.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::app {
namespace {

layout::Model layout_model_for(const Problem& problem, const std::string& device) {
  if (device == "cpu") return {std::get<ModuleSpec>(problem.kind).graph, layout::make_processor()};
  if (!device.starts_with("sim:"))
    throw InputError(Place{"--device"}, "expected cpu, or a simulated device such as sim:tpu-v4 or sim:a100");
  return {problem, choose_devices({device})[0].descriptor};
}

void add_tensors_at(const std::vector<size_t>& places, const hlo::Graph::Leaves& among, const char* flag,
                    std::vector<size_t>& tensors) {
  for (const size_t place : places) {
    if (place >= among.size())
      throw InputError(Place{flag}, fmt::format("the entry has {}, which count from 0", among.size()));
    tensors.push_back(among[place]);
  }
}

std::vector<size_t> tensors_kept_by(const AdviseOptions& options, const hlo::Graph& graph) {
  const hlo::Entry entry(graph);
  std::vector<size_t> kept;
  add_tensors_at(options.kept_arguments, entry.arguments, "--keep-argument", kept);
  add_tensors_at(options.kept_results, entry.results, "--keep-result", kept);
  return kept;
}

}  // namespace

LayoutAdvice advise_on_layouts(const AdviseOptions& options, const Reporter& reporter) {
  const ProblemArgument argument{.name_or_path = options.module};
  const Problem problem = load_at_one_size(argument, backend_named({}), {});
  if (!problem.module()) throw InputError(argument.place(), "this is no HLO module");
  warn_of_source(problem, reporter);

  const layout::Model free = layout_model_for(problem, options.device);
  const layout::Model model = free.holding(tensors_kept_by(options, free.graph()));
  const Baseline baseline(model);
  return {options.device, baseline.estimate().seconds, baseline.compilers_saving(),
          shortlist(model, baseline, options.proposals)};
}

}  // namespace tunefarm::app

#include "kernels/generator/draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "kernels/generator/families.h"

namespace tunefarm::kernels {

const ElementTraits& Draft::type_of(const std::string& operand) const {
  return traits_of(program.find(operand)->narrow_type.value_or(real_type()));
}

void Draft::define(const std::string& name, const std::string& value) {
  if (std::ranges::count(defines, name, &std::pair<std::string, std::string>::first) == 0)
    defines.emplace_back(name, value);
}

PackWriter::PackWriter(Draft& draft, const Pack& pack, size_t number)
    : draft_(draft), leader_(leader_of(pack)), number_(number) {
  std::set<std::string> written;
  std::set<std::string> used;
  for (const Step& step : pack) {
    folds_ += step.reductions.size();
    written.insert(step.target.operand);
    for (const auto& elements : {step.value.elements(), step.read_in_reductions()}) {
      for (const Element* element : elements) used.insert(element->operand);
    }
  }

  // The kernels take every size, followed by the operands that the pack reads or writes.
  for (const std::string& size : draft.program.sizes) add_parameter(size, "int", code_of(size));
  for (const Operand& operand : draft.program.operands) {
    const bool is_written = written.contains(operand.name);
    if (!is_written && !used.contains(operand.name)) continue;
    const std::string pointer =
        fmt::format("GLOBAL {}{}*", is_written ? "" : "const ", type_in_code(operand));
    add_parameter(operand.name, operand.is_passed_by_value() ? "real" : pointer, code_of(operand.name));
  }

  set("N", std::to_string(number));
  set("FOLDS", std::to_string(folds_));
  for (const auto& [word, axis] : {std::pair{"BATCHES", Axis::kBatch},
                                   {"ROWS", Axis::kRow},
                                   {"COLUMNS", Axis::kColumn},
                                   {"DEPTH", Axis::kDepth}})
    set(word, code_of(leader_.extent(axis)));
}

void PackWriter::add_parameter(const std::string& argument, const std::string& type,
                               const std::string& name) {
  const char* comma = arguments_.empty() ? "" : ", ";
  words_["PARAMETERS"] += fmt::format("{}{}{} {}", comma, type, type.ends_with('*') ? " RESTRICT" : "", name);
  // Helper functions take their pointers without RESTRICT, because Oclgrind cannot run the code that Clang
  // generates for an inlined function's restricted pointers.
  words_["PLAIN_PARAMETERS"] += fmt::format("{}{} {}", comma, type, name);
  words_["ARGUMENTS"] += comma + name;
  arguments_.push_back(argument);
}

std::string PackWriter::declare(const std::string& name, const std::string& keys) {
  return draft_.own_arguments.emplace_back(fmt::format("_{}_{}", name, number_), keys).first;
}

std::string PackWriter::declare_scratch(const std::string& name, const std::string& count, ElementType type) {
  return declare(
      name, fmt::format(R"(type = "{}", count = "{}", access = "scratch")", traits_of(type).name, count));
}

std::string PackWriter::add_scratch(const std::string& name, const std::string& count) {
  add_parameter(declare_scratch(name, count, draft_.real_type()), "GLOBAL real*", name);
  return arguments_.back();
}

std::string PackWriter::add_scratch(const std::string& name, const std::string& count, ElementType type) {
  add_parameter(declare_scratch(name, count, type), "GLOBAL void*", name);
  return arguments_.back();
}

void PackWriter::add_number(const std::string& name, const std::string& value) {
  add_parameter(declare(name, fmt::format(R"(type = "int64", value = "{}")", value)), "long", name);
}

void PackWriter::set_matrix(const std::string& name, const Element& element) {
  const Coder coder(draft_.program);
  set(name + "_TYPE", coder.type_of(element));
  set(name + "_START", coder.address_of(element, true));
  const Shape steps = draft_.program.find(element.operand)->steps_in_memory();
  set(name + "_PITCH", code_of(steps.end()[-2]));
  set(name + "_IS_BATCH", steps.size() == 3 ? "1" : "0");
  set(name + "_BATCH_STEP", steps.size() == 3 ? code_of(steps[0]) : "0");
  set(name + "_DEEP", element.is_deep() ? "1" : "0");
}

Draft::Launch PackWriter::launch(const std::string& kernel, const std::string& items,
                                 const std::string& groups, const std::optional<std::string>& when) const {
  return {fmt::format("{}_{}", kernel, number_), arguments_, items, groups, when};
}

std::string PackWriter::extent(Axis axis) const {
  const std::string text = leader_.extent(axis).text();
  return text.find(' ') == std::string::npos ? text : "(" + text + ")";
}

}  // namespace tunefarm::kernels

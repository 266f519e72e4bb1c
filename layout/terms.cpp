// Expresses a model's time as a sum of tables, for the graph search.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "layout/model.h"

namespace tunefarm::layout {

// Tabulates the operation's time with its best knob, for each placement of its result and of its readings.
std::vector<double> Model::operation_table(size_t operation) const {
  const hlo::Operation& each = graph_->operations[operation];
  const std::vector<Placement>& results = tensors_[each.result].options->all;
  const std::vector<Placement> none(1);
  const auto readings = [&](size_t side) -> const std::vector<Placement>& {
    return side < each.readings.size() ? tensors_[each.readings[side]].options->all : none;
  };
  const size_t each_result = readings(0).size() * readings(1).size();

  std::vector<double> table;
  table.reserve(results.size() * each_result);
  for (const Placement& result : results) {
    // A product's cost depends only on the visible dimensions of its result, so reuse the entries of an
    // earlier placement that agrees on those.
    const auto seen = static_cast<ptrdiff_t>(std::min(visible(), result.order.size()));
    const auto twin = std::ranges::find_if(results, [&](const Placement& other) {
      return &other == &result ||
             (each.readings.size() == 2 && seen > 0 &&
              std::equal(other.order.begin(), other.order.begin() + seen, result.order.begin()));
    });
    size_t known = static_cast<size_t>(twin - results.begin()) * each_result;
    for (const Placement& lhs : readings(0)) {
      for (const Placement& rhs : readings(1))
        table.push_back(&*twin != &result ? table[known++]
                                          : best_knob(operation, {result, {&lhs, &rhs}, Knob()}).second);
    }
  }
  return table;
}

std::vector<double> Model::link_table(const hlo::Link& link) const {
  std::vector<double> table;
  for (const Placement& from : tensors_[link.from].options->all) {
    for (const Placement& to : tensors_[link.to].options->all) table.push_back(link_seconds(link, from, to));
  }
  return table;
}

void Model::add_terms(size_t operation, Tables& tables, std::vector<Term>& terms) const {
  // Options are shared among equivalent tensors and operations, so their addresses can key the tables.
  const auto add = [&](Term term, std::string key, const auto& make) {
    for (const size_t tensor : term.tensors) key += fmt::format(" {}", fmt::ptr(tensors_[tensor].options));
    auto& table = tables[key];
    if (!table) table = std::make_shared<const std::vector<double>>(make());
    term.seconds = table;
    terms.push_back(std::move(term));
  };

  const hlo::Operation& each = graph_->operations[operation];
  if (each.result != hlo::kNowhere) {
    Term term{{each.result}, nullptr, each.repeats};
    term.tensors.insert(term.tensors.end(), each.readings.begin(), each.readings.end());
    add(std::move(term), fmt::to_string(fmt::ptr(operations_[operation].options)),
        [&] { return operation_table(operation); });
  }
  for (const hlo::Link& link : each.links) {
    add({{link.from, link.to}, nullptr, each.repeats, true},
        fmt::format("{} {} {} {} {}", static_cast<int>(link.relation), fmt::join(link.source, ","),
                    link.array.text(), link.is_in_memory, graph_->tensors[link.from].is_splat),
        [&] { return link_table(link); });
  }
}

}  // namespace tunefarm::layout

#pragma once

#include <map>

#include "layout/chip.h"
#include "problem/problem.h"

namespace tunefarm::layout {

// A placement for each tensor, as an index into that tensor's placements.
using Choices = std::vector<uint16_t>;

// A part of a module's time that depends on the placements of only a few tensors.
struct Term {
  std::vector<size_t> tensors;
  // The time for each combination of the tensors' choices. The last tensor varies fastest.
  std::shared_ptr<const std::vector<double>> seconds;
  double repeats = 1;    // how many times the operation runs; multiplies `seconds`
  bool is_link = false;  // whether it is the cost of converting between two tensors' placements
};

// A cache of the terms' tables, so that identical layers of a module share them.
using Tables = std::map<std::string, std::shared_ptr<const std::vector<double>>>;

// The modelled cost of a module in one configuration, for each operation and in total.
struct Estimate {
  struct Row {
    const hlo::Operation* operation;
    std::string placement;
    std::string knob;
    Cost cost;           // the total over all runs, including copies of operands
    double padding = 1;  // the result's stored size divided by its unpadded size
    size_t copies = 0;
    double copy_seconds = 0;
  };

  std::vector<Row> rows;  // one for each of the graph's operations
  double seconds = 0;
  double copy_seconds = 0;
  size_t copies = 0;
  double padding = 1;
};

// The cost model of an HLO module on a chip. It defines the tunable parameters, a placement for each tensor
// and a knob for each operation, and estimates the time of any configuration.
class Model {
 public:
  // Throws InputError if the device cannot tune layouts.
  Model(const Problem& problem, const Descriptor& device);
  Model(std::shared_ptr<const hlo::Graph> graph, std::shared_ptr<const Chip> chip);
  // A model points into itself, so it can be moved but not copied.
  Model(Model&&) = default;
  Model& operator=(Model&&) = default;

  // Returns the model in which these tensors must keep their given layouts too. It numbers tensors and
  // operations as this one does.
  [[nodiscard]] Model holding(const std::vector<size_t>& tensors) const;

  [[nodiscard]] const hlo::Graph& graph() const { return *graph_; }
  // Returns the parameters that have more than one value. A tensor's first value is its original placement.
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  // Returns the point of `config`, or nothing unless it sets exactly these axes to values that they have.
  [[nodiscard]] std::optional<Point> point_of(const Config& config) const;
  // Returns the point with these placements and the best knob for each operation.
  [[nodiscard]] Point point_for(const Choices& choices) const;
  // Returns the point at which every tensor keeps its original placement.
  [[nodiscard]] Point as_it_came() const { return point_for(Choices(graph_->tensors.size())); }

  [[nodiscard]] Estimate estimate(const Point& point) const;
  // Returns the dimension order of each of the graph's tensors.
  [[nodiscard]] std::vector<hlo::Order> orders(const Point& point) const;
  [[nodiscard]] Walk walk(size_t operation, const Point& point) const;
  [[nodiscard]] size_t visible() const { return chip_->visible(); }
  // Returns the module's HLO text with the point's layouts, and the copies that they need.
  [[nodiscard]] std::string rewritten(const Point& point) const;

  // Appends an operation's terms to `terms`, reusing and extending `tables`. For any choices, the terms of
  // all operations sum to the time of point_for(choices), up to a constant. The sum is huge if something does
  // not fit in memory.
  void add_terms(size_t operation, Tables& tables, std::vector<Term>& terms) const;
  // Returns the number of placements that a tensor can take.
  [[nodiscard]] size_t choices_of(size_t tensor) const { return tensors_[tensor].options->all.size(); }

 private:
  // The values of a parameter, and their names. Equivalent tensors or operations share one list.
  template <class Option>
  struct Options {
    std::vector<Option> all;
    Value::List names;
  };
  // A tensor's placement or an operation's knob. It has no axis if it has only one option.
  template <class Option>
  struct Parameter {
    const Options<Option>* options;
    size_t axis = hlo::kNowhere;

    [[nodiscard]] size_t index_at(const Point& point) const {
      return axis == hlo::kNowhere ? 0 : point[axis];
    }
    [[nodiscard]] const Option& at(const Point& point) const { return options->all[index_at(point)]; }
  };

  template <class Option>
  Parameter<Option> add_parameter(const std::string& name, const Options<Option>& options);
  [[nodiscard]] Setting setting_at(size_t operation, const Point& point) const;
  // Returns the time to convert a tensor from its producer's placement to the one that its consumer needs.
  [[nodiscard]] double link_seconds(const hlo::Link& link, const Placement& from, const Placement& to) const;
  // Returns the index of the fastest knob for these placements, and its time, which includes a large penalty
  // if it does not fit. The knob in `placed` is ignored.
  [[nodiscard]] std::pair<size_t, double> best_knob(size_t operation, const Setting& placed) const;
  [[nodiscard]] std::vector<double> operation_table(size_t operation) const;
  [[nodiscard]] std::vector<double> link_table(const hlo::Link& link) const;

  std::shared_ptr<const hlo::Graph> graph_;
  std::shared_ptr<const Chip> chip_;
  std::map<std::string, Options<Placement>> placements_;
  std::map<std::string, Options<Knob>> knobs_;  // keyed by the work's signature
  std::vector<Parameter<Placement>> tensors_;
  std::vector<Parameter<Knob>> operations_;
  std::vector<Axis> axes_;
};

}  // namespace tunefarm::layout

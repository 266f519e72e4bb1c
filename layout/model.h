#pragma once

#include <map>

#include "layout/chip.h"
#include "problem/problem.h"

namespace tunefarm::layout {

// A placement for each tensor, as an index among its own.
using Choices = std::vector<uint16_t>;

// A part of a module's time that depends on a few tensors.
struct Term {
  std::vector<size_t> tensors;
  std::shared_ptr<const std::vector<double>> seconds;  // for each of their choices; the last turns fastest
  double repeats = 1;
  bool is_link = false;  // of two tensors that should agree
};

// Equal layers share theirs.
using Tables = std::map<std::string, std::shared_ptr<const std::vector<double>>>;

struct Estimate {
  struct Row {
    const hlo::Operation* operation;
    std::string placement;
    std::string knob;
    Cost cost;           // of all its runs, with the copies of its operands
    double padding = 1;  // the bytes that its result takes, over its own
    size_t copies = 0;
    double copy_seconds = 0;
  };

  std::vector<Row> rows;  // one for each of the graph's operations
  double seconds = 0;
  double copy_seconds = 0;
  size_t copies = 0;
  double padding = 1;
};

// A module on a chip: its parameters, and what each configuration costs.
class Model {
 public:
  // Throws InputError for a device that tunes no layouts.
  Model(const Problem& problem, const Descriptor& device);

  [[nodiscard]] const hlo::Graph& graph() const { return *graph_; }
  // Only what has several values. The first of a tensor's is as it came.
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] std::optional<Point> point_of(const Config& config) const;
  // With the best tile for each operation.
  [[nodiscard]] Point point_for(const Choices& choices) const;
  [[nodiscard]] Point as_it_came() const { return point_for(Choices(graph_->tensors.size())); }

  [[nodiscard]] Estimate estimate(const Point& point) const;
  [[nodiscard]] std::vector<hlo::Order> orders(const Point& point) const;
  [[nodiscard]] Walk walk(size_t operation, const Point& point) const;
  [[nodiscard]] size_t visible() const { return chip_->visible(); }
  [[nodiscard]] std::string rewritten(const Point& point) const;

  // The sum of all operations' terms is the time of point_for(), but for a constant, and is huge where
  // something does not fit.
  void add_terms(size_t operation, Tables& tables, std::vector<Term>& terms) const;
  [[nodiscard]] size_t choices_of(size_t tensor) const { return tensors_[tensor].options->all.size(); }

 private:
  // Shared by all that have the same.
  template <class Option>
  struct Options {
    std::vector<Option> all;
    Value::List names;
  };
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
  [[nodiscard]] double link_seconds(const hlo::Link& link, const Placement& from, const Placement& to) const;
  // The index of the best knob, and its time.
  [[nodiscard]] std::pair<size_t, double> best_knob(size_t operation, const Setting& placed) const;
  [[nodiscard]] std::vector<double> operation_table(size_t operation) const;
  [[nodiscard]] std::vector<double> link_table(const hlo::Link& link) const;

  std::shared_ptr<const hlo::Graph> graph_;
  std::unique_ptr<Chip> chip_;
  std::map<std::string, Options<Placement>> placements_;
  std::map<std::string, Options<Knob>> knobs_;  // by the work's signature
  std::vector<Parameter<Placement>> tensors_;
  std::vector<Parameter<Knob>> operations_;
  std::vector<Axis> axes_;
};

}  // namespace tunefarm::layout

#include "tests/statements/subject.h"

#include <fmt/format.h>

#include "worker/runner/measure/contents.h"

namespace tunefarm::test {
namespace {

int64_t value_of(const kernels::Extent& extent, const Sizes& sizes) {
  int64_t value = extent.factor;
  for (const std::string& size : extent.sizes) value *= sizes.at(size);
  return value;
}

// Where an operand's elements lie, worked out apart from the generator.
struct Layout {
  Layout(const kernels::Operand& operand, const Sizes& sizes) {
    std::vector<int64_t> shape;
    for (const kernels::Extent& extent : operand.shape) shape.push_back(value_of(extent, sizes));
    if (shape.size() < 2) shape.resize(2, 1);
    batches = shape.size() == 3 ? shape[0] : 1;
    rows = shape.end()[-2];
    columns = shape.back();
    const auto given = [&](const std::optional<kernels::Extent>& extent, int64_t otherwise) {
      return extent ? value_of(*extent, sizes) : otherwise;
    };
    offset = given(operand.offset, 0);
    line = operand.is_column_major ? rows : columns;
    const int64_t pitch = given(operand.shape.size() == 1 ? operand.stride : operand.leading, line);
    (operand.is_column_major ? column_step : row_step) = pitch;
    area = pitch * (operand.is_column_major ? columns : rows);
    batch_step = given(operand.stride, area);
  }

  template <class Visit>
  void each(const Visit& visit) const {
    for (int64_t row = 0; row < batches * rows; ++row) {
      const int64_t start = offset + row / rows * batch_step + row % rows * row_step;
      for (int64_t column = 0; column < columns; ++column)
        visit(row, column, static_cast<size_t>(start + column * column_step));
    }
  }

  int64_t batches, rows, columns, offset, line, area, batch_step;
  int64_t row_step = 1;
  int64_t column_step = 1;
};

Eigen::ArrayXXd on_host(const Layout& layout, const BoundArgument& buffer, const std::string& contents) {
  const ElementTraits& type = buffer.traits();
  Eigen::ArrayXXd values(layout.batches * layout.rows, layout.columns);
  layout.each([&](int64_t row, int64_t column, size_t at) {
    values(row, column) = static_cast<double>(type.load(&contents.at(at * type.bytes)));
  });
  return values;
}

// Puts the `initial` contents back where they were rightly changed.
void compare(const Layout& layout, const BoundArgument& output, const Eigen::ArrayXXd& expected,
             const std::string& initial, std::string& found) {
  const ElementTraits& type = output.traits();
  if (expected.rows() != layout.batches * layout.rows || expected.cols() != layout.columns)
    throw std::runtime_error(output.spec->name + " has another shape on the host");
  layout.each([&](int64_t row, int64_t column, size_t at) {
    const auto actual = static_cast<double>(type.load(&found.at(at * type.bytes)));
    const double right = expected(row, column);
    const double tolerance = output.atol.value() + output.rtol * std::abs(right);
    if (!(std::abs(actual - right) <= tolerance)) {
      throw std::runtime_error(fmt::format("{}[{}, {}] is {}, but should be {} within {:.2g}",
                                           output.spec->name, row, column, actual, right, tolerance));
    }
    std::copy_n(&initial[at * type.bytes], type.bytes, &found[at * type.bytes]);
  });
}

}  // namespace

Subject::Subject(Case of, const Bench& bench)
    : case_(std::move(of)),
      program_(kernels::parse_program(case_.request.statements, case_.request.shapes)),
      bench_(bench) {
  case_.request.is_cuda = bench.device.backend == "cuda";
  problem = load_problem(kernels::generate(case_.request));
}

std::string Subject::name() const {
  if (case_.request.name) return problem.name;
  return fmt::format("{} ({:.40})", problem.name, case_.request.statements);
}

Sizes Subject::sizes_with(const Sizes& extents, const Config& config, int64_t alignment) const {
  Sizes sizes = problem.verify_sizes.back();
  for (const auto& [name, extent] : extents) sizes.at(name) = extent;
  for (const auto& [name, multiple] : problem.multiples_of(config, bench_.device.scope()))
    sizes.at(name) = (sizes.at(name) + multiple - 1) / multiple * multiple;
  for (const kernels::Operand& operand : program_.operands) {
    if (operand.leading) sizes.at(operand.leading->text()) = Layout(operand, sizes).line + 3 * alignment;
    if (operand.offset) sizes.at(operand.offset->text()) *= alignment;
    if (operand.stride && operand.shape.size() == 3)
      sizes.at(operand.stride->text()) = Layout(operand, sizes).area + 5 * alignment;
  }
  return sizes;
}

void Subject::check_variant(const Sizes& sizes, const Config& config) const {
  check(plan_variant(problem, sizes, config, bench_.device), sizes);
}

void Subject::check_reference(const Sizes& sizes, const Config& baseline) const {
  check(plan_reference(problem, sizes, baseline, bench_.device), sizes);
}

void Subject::check(const Plan& plan, const Sizes& sizes) const {
  // Oclgrind knows a buffer's very end; elsewhere, what follows it must stay as it is.
  const size_t guard = bench_.device.model.find("Oclgrind") == std::string::npos ? 256 : 0;
  Host host{sizes};
  std::vector<std::unique_ptr<DeviceMemory>> buffers;
  std::vector<DeviceMemory*> memory;
  std::vector<std::string> initial;
  for (const BoundArgument& argument : plan.arguments) {
    const kernels::Operand* operand = program_.find(argument.spec->name);
    std::string& contents = initial.emplace_back();
    if (!argument.spec->is_buffer()) {
      if (operand != nullptr) host.set(operand->name, static_cast<double>(argument.low));
      memory.push_back(nullptr);
      continue;
    }
    const bool is_input = operand != nullptr && operand->is_input;
    contents =
        is_input ? initial_contents(argument, problem.files) : poison(argument.traits(), argument.count, "");
    if (is_input) host[operand->name] = on_host(Layout(*operand, sizes), argument, contents);
    contents.append(std::max<size_t>(guard, contents.empty() ? 1 : 0), '\xff');
    memory.push_back(
        buffers.emplace_back(bench_.accelerator->allocate(contents.size(), 0, memory.size())).get());
    memory.back()->write(0, contents);
  }
  bench_.accelerator->prepare(plan, memory)->run_all();
  case_.work_out(host);

  for (size_t index = 0; index < memory.size(); ++index) {
    if (memory[index] == nullptr) continue;
    const BoundArgument& argument = plan.arguments[index];
    const std::string& name = argument.spec->name;
    std::string found = initial[index];
    memory[index]->read(0, found);
    if (argument.spec->is_output())
      compare(Layout(*program_.find(name), sizes), argument, host.values.at(name), initial[index], found);
    const size_t first = argument.spec->is_shared() ? 0 : argument.bytes();
    if (found.compare(first, std::string::npos, initial[index], first) != 0)
      throw std::runtime_error(name + " was written outside the results");
  }
}

}  // namespace tunefarm::test

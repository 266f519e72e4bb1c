#include "kernels/generator/tensor_product.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tunefarm::kernels {
namespace {

constexpr size_t kLineBytes = 128;  // of a box, which is what the swizzle spans

// Returns the name that PTX has for a factor's type.
std::string_view ptx_name(ElementType type) {
  using enum ElementType;
  static const std::map<ElementType, std::string_view> names{{kHalf, "f16"},        {kBfloat16, "bf16"},
                                                             {kFloat32, "tf32"},    {kFloat64, "f64"},
                                                             {kFloat8E4m3, "e4m3"}, {kFloat8E5m2, "e5m2"}};
  return names.at(type);
}

std::string truth(bool holds) { return holds ? "1" : "0"; }

}  // namespace

std::string TensorProduct::Layout::is_aligned() const {
  std::vector<std::string> lengths{inner};
  if (pitch != inner) lengths.push_back(pitch);
  if (offset) lengths.push_back(*offset);
  std::string tests = fmt::format("{} * {} > 0", inner, outer);
  if (batches) {
    lengths.push_back(batch_step);
    tests += fmt::format(" and {} >= {} * {}", batch_step, outer, pitch);
  }
  for (const std::string& length : lengths)
    tests += fmt::format(" and {} % {} == 0", length, 16 / element_bytes);
  return "(" + tests + ")";
}

std::string TensorProduct::Layout::tensor_map(const std::string& lines, const std::string& when) const {
  const auto in_bytes = [&](const std::string& elements) {
    return fmt::format("{} * {}", element_bytes, elements);
  };
  std::vector<std::string> shape{inner, outer};
  std::vector<std::string> strides{in_bytes(pitch)};
  std::vector<std::string> box{std::to_string(kLineBytes / element_bytes), lines};
  if (batches) {
    shape.push_back(*batches);
    strides.push_back(in_bytes(batch_step));
    box.emplace_back("1");
  }
  constexpr std::string_view kBetween = R"(", ")";
  return fmt::format(
      R"(tensor_map = "{}", when = "{}", {}shape = ["{}"], strides = ["{}"], box = ["{}"], swizzle = 128, l2_promotion = 256)",
      buffer, when, offset ? fmt::format(R"(offset = "{}", )", in_bytes(*offset)) : "",
      fmt::join(shape, kBetween), fmt::join(strides, kBetween), fmt::join(box, kBetween));
}

TensorProduct::TensorProduct(Draft& draft, PackWriter& writer, const Step& step,
                             const TensorFamilies& families)
    : draft_(draft),
      writer_(writer),
      step_(step),
      families_(families),
      factors_{factor_of("a", 0), factor_of("b", 1)} {}

TensorProduct::Layout TensorProduct::layout_of(const Element& element) const {
  const Operand& operand = *draft_.program.find(element.operand);
  const Shape extents = operand.extents_in_memory();
  const Shape steps = operand.steps_in_memory();
  Layout layout{operand.name, draft_.type_of(operand.name).bytes, extents.back().text(),
                extents.end()[-2].text(), steps.end()[-2].text()};
  if (extents.size() == 3) {
    layout.batches = extents[0].text();
    layout.batch_step = steps[0].text();
  }
  if (operand.offset) layout.offset = operand.offset->text();
  return layout;
}

TensorProduct::Factor TensorProduct::factor_of(const std::string& name, size_t side) const {
  const Element& element = *step_.read_in_reductions().at(side);
  Factor factor{name, element, layout_of(element)};
  const size_t bytes = families_.bytes();
  const bool is_split = families_.planes() > 1;

  // wgmma transposes only 16-bit factors as it reads them, and mma all but float8.
  factor.is_transposed = !element.is_deep() && (bytes == 1 || bytes == 4);
  const std::string is_ragged = "not " + factor.stored.is_aligned();
  factor.is_copied = "FAMILY in ['mma', 'wgmma']";
  if (!is_split && !factor.is_transposed) factor.is_copied += " and " + is_ragged;
  if (factor.is_transposed && bytes == 4)
    factor.is_copied += fmt::format(" and (FAMILY == 'wgmma' or {})", is_ragged);

  // No extent of a copy is 0, which a map cannot have. Where planes lie below each other along k, each has
  // whole stages for all parts of k.
  Layout& copy = factor.copy = {.element_bytes = bytes, .batches = factor.stored.batches};
  const auto rounded_up = [](const std::string& extent, const std::string& multiple) {
    return fmt::format("ceil_div(max({0}, 1), {1}) * {1}", extent, multiple);
  };
  const std::string& inner = factor.is_transposed ? factor.stored.outer : factor.stored.inner;
  const std::string& outer = factor.is_transposed ? factor.stored.inner : factor.stored.outer;
  copy.inner = copy.pitch = rounded_up(inner, std::to_string(kLineBytes / bytes));
  copy.outer =
      is_split && !element.is_deep() ? rounded_up(outer, "64 * SPLIT") : fmt::format("max({}, 1)", outer);
  copy.batch_step = fmt::format("{} * {} * {}", families_.planes(), copy.outer, copy.pitch);
  return factor;
}

std::string TensorProduct::in_parts() const {
  if (families_.planes() == 1) return "SPLIT > 1";
  // wgmma adds up the planes' sums in memory. Only a plain float32 result can be that memory itself.
  const bool is_plain =
      step_.value.kind == Term::Kind::kResult && !draft_.program.find(step_.target.operand)->narrow_type;
  return fmt::format("SPLIT > 1 or FAMILY == 'wgmma'{}",
                     is_plain ? " and not " + layout_of(step_.target).is_aligned() : "");
}

void TensorProduct::add_parameters() {
  for (Factor& factor : factors_) {
    const std::string name = factor.name + "_copy";
    const std::string count = fmt::format("{} * {} if {} else 0", factor.copy.batches.value_or("1"),
                                          factor.copy.batch_step, factor.is_copied);
    const FactorTypes types = families_.multiplied();
    factor.copy.buffer = writer_.add_scratch(name, count, factor.name == "a" ? types.a : types.b);
    writer_.add_number(name + "_lines", factor.copy.outer);
    writer_.add_number(name + "_pitch", factor.copy.pitch);
  }
  draft_.define(fmt::format("IN_PARTS_{}", writer_.number()), in_parts());
}

// Adds what the problem's products have in common.
void TensorProduct::add_shared_source() {
  const size_t bytes = families_.bytes();
  const std::map<size_t, std::string> bits{
      {1, "unsigned char"}, {2, "unsigned short"}, {4, "float"}, {8, "double"}};
  writer_.set("FACTOR_BYTES", std::to_string(bytes));
  writer_.set("FACTOR_TYPES",
              fmt::format("{}.{}", ptx_name(families_.multiplied().a), ptx_name(families_.multiplied().b)));
  writer_.set("SLICE_DEPTH", fmt::format("k{}", 32 / bytes));
  writer_.set("PLANES", std::to_string(families_.planes()));
  writer_.set("STORED_BITS", bits.at(factors_[0].stored.element_bytes));
  writer_.add_template("factors");
  writer_.add_template("mma");
  if (families_.has_wgmma()) {
    writer_.add_template("wgmma_instructions");
    writer_.add_template("wgmma");
  }

  draft_.define("TENSOR", "FAMILY != 'tiled'");
  draft_.define("WMMA", "FAMILY == 'wmma'");
  draft_.define("MMA", "FAMILY == 'mma'");
  draft_.define("WGMMA", "FAMILY == 'wgmma'");
  if (bytes == 8) draft_.define("HAS_WIDE_FLOAT64", "device.generation not in ['ampere', 'ada']");
}

void TensorProduct::add_copy(const Factor& factor) {
  const std::string capital = factor.name == "a" ? "A" : "B";
  const Operand& operand = *draft_.program.find(factor.element.operand);
  Shape extents = operand.extents_in_memory();
  if (factor.is_transposed) std::swap(extents.end()[-1], extents.end()[-2]);
  const bool is_batch = extents.size() == 3;

  writer_.set("X", capital);
  writer_.set("x", factor.name);
  writer_.set_matrix("FACTOR", factor.element);
  writer_.set("TRANSPOSES", truth(factor.is_transposed));
  writer_.set("OWN_BATCHES", is_batch ? code_of(extents[0]) : "1");
  writer_.set("OWN_BATCH", is_batch ? "batch" : "0");
  writer_.set("OUTER", code_of(extents.end()[-2]));
  writer_.set("INNER", code_of(extents.back()));
  writer_.add_template("factor_copy");
  draft_.define(fmt::format("COPIES_{}_{}", capital, writer_.number()), factor.is_copied);

  // A block of 256 threads writes 4,096 bytes of each plane.
  const std::string blocks = fmt::format("ceil_div({} * {} * {}, {})", factor.copy.batches.value_or("1"),
                                         factor.copy.outer, factor.copy.pitch, 4096 / families_.bytes());
  draft_.launches.push_back(writer_.launch("copy_" + factor.name, "256", blocks, factor.is_copied));
}

// Declares the maps of a factor and of its copy, and returns their names. A cluster's blocks share the loads
// of b.
std::vector<std::string> TensorProduct::add_maps(const Factor& factor) {
  const bool is_a = factor.name == "a";
  std::string lines = is_a ? "64 * CONSUMERS * SLABS" : "BN";
  if (!factor.element.is_deep() && !factor.is_transposed) lines = "64";
  if (!is_a) lines += " // CLUSTER";
  Layout planes = factor.copy;
  planes.outer = fmt::format("{} * {}", families_.planes(), planes.outer);
  return {writer_.declare(factor.name + "_map",
                          factor.stored.tensor_map(lines, fmt::format("not ({})", factor.is_copied))),
          writer_.declare(factor.name + "_copy_map", planes.tensor_map(lines, factor.is_copied))};
}

void TensorProduct::add_wgmma(const std::string& partial) {
  const std::string rows = writer_.extent(Axis::kRow);
  const std::string columns = writer_.extent(Axis::kColumn);
  const std::string matrices = writer_.times_batches() + "SPLIT";
  const Layout result = layout_of(step_.target);
  const Layout parts{
      partial, sizeof(float), columns, rows, columns, matrices, fmt::format("{} * {}", rows, columns)};
  const std::string result_has_map = fmt::format("not ({}) and {}", in_parts(), result.is_aligned());
  const std::string parts_have_map = fmt::format("({}) and {} % 4 == 0", in_parts(), columns);
  draft_.define(fmt::format("STORES_BY_MAP_{}", writer_.number()),
                fmt::format("FAMILY == 'wgmma' and ({} or {})", result_has_map, parts_have_map));

  std::vector<std::string> maps = add_maps(factors_[0]);
  std::ranges::copy(add_maps(factors_[1]), std::back_inserter(maps));
  maps.push_back(writer_.declare("c_map", result.tensor_map("16", result_has_map)));
  maps.push_back(writer_.declare("partial_map", parts.tensor_map("16", parts_have_map)));

  writer_.set_matrix("C", step_.target);
  const auto result_of = [&](Coder coder) {
    coder.return_value(step_, [](size_t) { return "value"; });
    return coder.lines();
  };
  writer_.set("SCALAR_RESULT", result_of(Coder(draft_.program)));
  writer_.set("VECTOR_RESULT", result_of(Coder(draft_.program, Coder::Lanes{"2"})));
  writer_.add_template("wgmma_kernel");

  const std::string blocks = fmt::format(
      "CLUSTER * min(device.compute_units // CLUSTER, {} * ceil_div({}, 64 * CONSUMERS * SLABS * CLUSTER) * "
      "ceil_div({}, BN))",
      matrices, rows, columns);
  Draft::Launch& launch = draft_.launches.emplace_back(
      writer_.launch("wgmma", "128 * (CONSUMERS + 1)", blocks, "FAMILY == 'wgmma'"));
  launch.arguments.insert(launch.arguments.begin(), maps.begin(), maps.end());
  launch.shared_memory = TensorFamilies::wgmma_bytes();
  launch.cluster = "CLUSTER";
}

void TensorProduct::add_kernels(const std::string& partial, const std::string& blocks) {
  if (!draft_.spaces.contains("product")) {
    draft_.spaces["product"] = families_.space(writer_);
    add_shared_source();
  }
  for (const Factor& factor : factors_) add_copy(factor);

  if (families_.has_wmma()) {
    writer_.set("A_ORDER", factors_[0].element.is_deep() ? "row_major" : "col_major");
    writer_.set("B_ORDER", factors_[1].element.is_deep() ? "col_major" : "row_major");
    writer_.add_template("wmma");
    draft_.launches.emplace_back(writer_.launch("wmma", "32 * MB * NB", blocks, "FAMILY == 'wmma'"))
        .shared_memory = TensorFamilies::wmma_bytes();
  }
  writer_.add_template("mma_kernel");
  draft_.launches.emplace_back(writer_.launch("mma", "32 * MB * NB", blocks, "FAMILY == 'mma'"))
      .shared_memory = families_.mma_bytes();
  if (families_.has_wgmma()) add_wgmma(partial);
}

}  // namespace tunefarm::kernels

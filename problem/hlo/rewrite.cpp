#include "problem/hlo/rewrite.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <unordered_set>

namespace tunefarm::hlo {
namespace {

// Collects edits to spans of the module's original text, and then applies them in one pass.
class Rewriter {
 public:
  Rewriter(const Graph& graph, const std::vector<Order>& orders, size_t visible)
      : graph_(graph), module_(graph.module), orders_(orders), visible_(visible) {
    for (const Computation& computation : module_.computations) {
      for (const Instruction& instruction : computation.instructions) names_.insert(instruction.name);
    }
    if (module_.text.find("\r\n") != std::string::npos) new_line_ = "\r" + new_line_;
  }

  std::string write() {
    for (size_t index = 0; index < module_.computations.size(); ++index) {
      if (!graph_.values[index].of_instructions.empty()) set_layouts(index);
    }
    set_signature(module_.entry_layout, module_.entry, true);
    for (const Operation& operation : graph_.operations) {
      operation.instruction == kNowhere ? convert_result(operation) : convert_operands(operation);
    }

    std::ranges::stable_sort(edits_, {}, [](const Edit& edit) { return edit.span.begin; });
    std::string text;
    size_t done = 0;
    for (const auto& [span, replacement] : edits_) {
      text.append(module_.text, done, span.begin - done).append(replacement);
      done = span.end;
    }
    return text.append(module_.text, done);
  }

 private:
  struct Edit {
    Span span;
    std::string replacement;
  };
  using Orders = std::span<const Order>;

  [[nodiscard]] std::string text_of(Span span) const {
    return module_.text.substr(span.begin, span.end - span.begin);
  }

  [[nodiscard]] std::vector<Order> orders_of(const Graph::Leaves& leaves) const {
    std::vector<Order> all;
    for (const size_t tensor : leaves) all.push_back(orders_[tensor]);
    return all;
  }

  // Returns the text of a shape's layout with this order. Tiles that were written belong to the original
  // order, and are dropped if that changes.
  [[nodiscard]] std::string layout_text(const Shape& shape, const Order& order) const {
    if (order == shape.order && shape.layout_text.begin < shape.layout_text.end)
      return text_of(shape.layout_text);
    if (order.empty()) return "";
    return fmt::format("{{{}{}{}}}", fmt::join(order, ","), shape.traits.empty() ? "" : ":", shape.traits);
  }

  // Edits the layouts of a shape to be those of `tensors`, and returns whether any changed. A layout that was
  // not written is added only with `adds_missing`.
  bool set_layouts(const Shape& shape, const Graph::Leaves& tensors, bool adds_missing) {
    bool has_changed = false;
    const std::vector<const Shape*> leaves = shape.leaves();
    for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
      const Span span = leaves[leaf]->layout_text;
      if (orders_[tensors[leaf]] == leaves[leaf]->order || (span.begin == span.end && !adds_missing))
        continue;
      edits_.push_back({span, layout_text(*leaves[leaf], orders_[tensors[leaf]])});
      has_changed = true;
    }
    return has_changed;
  }

  void set_signature(const std::vector<Shape>& signature, size_t computation, bool adds_missing) {
    const Graph::Values& values = graph_.values[computation];
    for (size_t index = 0; index < signature.size(); ++index) {
      set_layouts(signature[index],
                  index + 1 < signature.size()
                      ? values.of_instructions[module_.computations[computation].parameters[index]]
                      : values.returned,
                  adds_missing);
    }
  }

  // Edits the layouts in a computation's signature and in the shapes of its instructions.
  void set_layouts(size_t index) {
    const Computation& computation = module_.computations[index];
    set_signature(computation.signature, index, false);
    for (size_t each = 0; each < computation.instructions.size(); ++each) {
      const Instruction& instruction = computation.instructions[each];
      if (set_layouts(instruction.shape, graph_.values[index].of_instructions[each], true))
        changed_.insert(&instruction);
    }
  }

  [[nodiscard]] std::string shape_text(const Shape& shape, Orders orders) const {
    if (!shape.is_tuple) return text_of(shape.sizes_text) + layout_text(shape, orders[0]);
    std::vector<std::string> parts;
    for (const Shape& part : shape.parts)
      parts.push_back(shape_text(part, orders.subspan(part.first_leaf, part.leaf_count)));
    return fmt::format("({})", fmt::join(parts, ", "));
  }

  // Adds an instruction to `lines`, and returns its name.
  std::string emit(const std::string& shape, const std::string& call, bool has_percent,
                   std::vector<std::string>& lines) {
    std::string name;
    do {
      name = fmt::format("relayout.{}", ++emitted_);
    } while (names_.contains(name));
    if (has_percent) name.insert(0, "%");
    lines.push_back(fmt::format("{} = {} {}", name, shape, call));
    return name;
  }

  // Emits the instructions that convert a value from the orders `had` to the orders `wanted`, and returns the
  // name of the converted value. A tuple is taken apart, converted part by part, and rebuilt.
  std::string converted(const std::string& name, const Shape& shape, Orders had, Orders wanted,
                        std::vector<std::string>& lines) {
    if (std::ranges::equal(had, wanted)) return name;
    const bool has_percent = name.starts_with('%');
    if (!shape.is_tuple)
      return emit(shape_text(shape, wanted), fmt::format("copy({})", name), has_percent, lines);
    std::vector<std::string> parts;
    for (const Shape& part : shape.parts) {
      const Orders its = had.subspan(part.first_leaf, part.leaf_count);
      const std::string element =
          emit(shape_text(part, its), fmt::format("get-tuple-element({}), index={}", name, parts.size()),
               has_percent, lines);
      parts.push_back(converted(element, part, its, wanted.subspan(part.first_leaf, part.leaf_count), lines));
    }
    return emit(shape_text(shape, wanted), fmt::format("tuple({})", fmt::join(parts, ", ")), has_percent,
                lines);
  }

  // Converts one operand to the orders that the operation needs, and returns the name to use for it. `links`
  // begins at or after the links of that operand, and is advanced past them.
  std::string converted(const Operation& operation, size_t operand, size_t producer,
                        std::span<const Link>& links, std::vector<std::string>& lines) {
    const Instruction& made = module_.computations[operation.computation].instructions[producer];
    const std::vector<Order> had = orders_of(graph_.values[operation.computation].of_instructions[producer]);
    std::vector<Order> wanted = had;
    for (; !links.empty() && links[0].operand == operand; links = links.subspan(1)) {
      const Link& link = links[0];
      if (is_copied(link))
        wanted[link.leaf] = order_needed(link, orders_[link.from], orders_[link.to], visible_);
    }
    return converted(text_of(made.name_text), made.shape, had, wanted, lines);
  }

  // Inserts before an instruction the copies that its operands need, and makes it use them.
  void convert_operands(const Operation& operation) {
    const std::vector<Instruction>& all = module_.computations[operation.computation].instructions;
    const Instruction& instruction = all[operation.instruction];
    std::span<const Link> links = operation.links;
    std::vector<std::string> lines;
    for (size_t operand = 0; operand < instruction.operands.size(); ++operand) {
      const auto& [producer, span] = instruction.operands[operand];
      const size_t before = lines.size();
      std::string name = converted(operation, operand, producer, links, lines);
      if (lines.size() > before) edits_.push_back({span, std::move(name)});
      if (lines.size() > before) renamed_.insert(span.begin);
    }
    for (const std::string& line : lines)
      edits_.push_back({{instruction.text.begin, instruction.text.begin}, line + new_line_});

    // A bitcast that stood for a reshape may no longer be one in the new layouts, so it becomes a reshape.
    if (instruction.opcode == "bitcast" && !operation.work.result_is_pinned &&
        (changed_.contains(&instruction) || changed_.contains(&all[instruction.operands[0].instruction])))
      edits_.push_back({instruction.opcode_text, "reshape"});
  }

  // Appends the copies that a computation's result needs, and moves ROOT to the last of them.
  void convert_result(const Operation& operation) {
    const Computation& computation = module_.computations[operation.computation];
    drop_outdated_shapes(computation);
    std::span<const Link> links = operation.links;
    std::vector<std::string> lines;
    converted(operation, 0, computation.root, links, lines);
    if (lines.empty()) return;
    const Instruction& root = computation.instructions[computation.root];
    edits_.push_back({{root.text.begin, root.name_text.begin}, ""});
    lines.back().insert(0, "ROOT ");
    const size_t end = computation.instructions.back().text.end;
    for (const std::string& line : lines) edits_.push_back({{end, end}, new_line_ + line});
  }

  // An operand may be written with its shape. Removes that shape wherever its layout has changed.
  void drop_outdated_shapes(const Computation& computation) {
    for (const Instruction& instruction : computation.instructions) {
      for (const auto& [producer, span] : instruction.operands) {
        const Instruction& made = computation.instructions[producer];
        if (changed_.contains(&made) && !renamed_.contains(span.begin))
          edits_.push_back({span, text_of(made.name_text)});
      }
    }
  }

  const Graph& graph_;
  const Module& module_;
  const std::vector<Order>& orders_;
  size_t visible_;
  std::string new_line_ = "\n  ";
  std::unordered_set<std::string> names_;
  size_t emitted_ = 0;
  std::unordered_set<const Instruction*> changed_;  // instructions whose layout was edited
  std::unordered_set<size_t> renamed_;              // the start positions of operands that now name a copy
  std::vector<Edit> edits_;
};

}  // namespace

Order order_needed(const Link& link, const Order& from, const Order& to, size_t visible) {
  if (link.relation == Relation::kFollows || link.relation == Relation::kTransposes)
    return projected(to, link.source);
  const auto seen = static_cast<ptrdiff_t>(std::min(visible, to.size()));
  return link.relation == Relation::kIsRead && std::equal(to.begin(), to.begin() + seen, from.begin()) ? from
                                                                                                       : to;
}

std::string rewritten(const Graph& graph, const std::vector<Order>& orders, size_t visible) {
  return Rewriter(graph, orders, visible).write();
}

}  // namespace tunefarm::hlo

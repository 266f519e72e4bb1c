#include "problem/hlo/graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "common/text.h"
#include "problem/hlo/calls.h"

namespace tunefarm::hlo {
namespace {

using Leaves = Graph::Leaves;

// Builds a Graph in one pass over the computations, callees first. Tensors that must share a layout are
// merged with a union-find structure, in which a set's representative is called its leader.
class GraphBuilder {
 public:
  GraphBuilder(Graph& graph, bool keeps_entry_layouts)
      : graph_(graph),
        module_(graph.module),
        runs_(runs_of(module_)),
        keeps_entry_layouts_(keeps_entry_layouts) {}

  void build() {
    graph_.values.resize(module_.computations.size());
    for (computation_ = 0; computation_ <= module_.entry; ++computation_) {
      if (runs_.repeats[computation_] == 0) continue;
      find_stored_values();
      for (index_ = 0; index_ < computation().instructions.size(); ++index_)
        graph_.values[computation_].of_instructions.push_back(add_instruction());
      add_return();
    }
    for (const Module::Alias& alias : module_.aliases) add_alias(alias);
    keep_leaders();
    find_overwritable_inputs();
    add_warnings();
  }

 private:
  [[nodiscard]] const Computation& computation() const { return module_.computations[computation_]; }
  [[nodiscard]] const Instruction& instruction() const { return computation().instructions[index_]; }
  [[nodiscard]] const Shape& operand_shape(size_t operand) const {
    return computation().instructions[instruction().operands[operand].instruction].shape;
  }
  [[nodiscard]] const Leaves& operand_leaves(size_t operand) const {
    return graph_.values[computation_].of_instructions[instruction().operands[operand].instruction];
  }

  void require(bool truth, const std::string& cause) const {
    if (!truth)
      throw InputError({module_.file, instruction().line},
                       fmt::format("the {} '{}': {}", instruction().opcode, instruction().name, cause));
  }

  void require_like(const Shape& found, const Shape& wanted) const {
    if (!found.is_like(wanted))
      require(false, fmt::format("{:.100} does not fit {:.100}", found.text(), wanted.text()));
  }

  // Adds to the number of operand arrays seen, and throws InputError beyond the limit.
  void count(size_t arrays) {
    constexpr size_t kMaxArrays = 2'000'000;
    if ((arrays_ += arrays) > kMaxArrays) require(false, "the module passes the limit of 2,000,000 operands");
  }

  // Marks which values of the current computation are written to memory and which are read from it. Outside a
  // fusion, all are. Inside one, only its results are written and its parameters read, under whatever names.
  void find_stored_values() {
    const std::vector<Instruction>& all = computation().instructions;
    is_stored_.assign(all.size(), !runs_.is_fused[computation_]);
    is_loaded_ = is_stored_;
    is_stored_[computation().root] = true;
    for (size_t index = all.size(); index-- > 0;) {
      for (const Instruction::Operand& operand : all[index].operands)
        is_stored_[operand.instruction] =
            is_stored_[operand.instruction] || (is_stored_[index] && only_renames(all[index]));
    }
    for (size_t index = 0; index < all.size(); ++index) {
      is_loaded_[index] = is_loaded_[index] || all[index].opcode == "parameter" ||
                          (only_renames(all[index]) && is_loaded_[all[index].operands[0].instruction]);
    }
  }

  // Returns whether an instruction only regroups or reinterprets its operands, and computes nothing.
  static bool only_renames(const Instruction& each) {
    return !each.operands.empty() &&
           (each.opcode == "tuple" || each.opcode == "get-tuple-element" || each.opcode == "opt-barrier" ||
            each.opcode == "bitcast" || each.opcode == "reshape");
  }

  size_t add_tensor(Tensor tensor) {
    leaders_.push_back(graph_.tensors.size());
    graph_.tensors.push_back(std::move(tensor));
    return leaders_.back();
  }

  Leaves add_tensors(const std::string& name, const Shape& shape, bool is_fixed) {
    Leaves leaves;
    for (const Shape* leaf : shape.leaves()) {
      leaves.push_back(add_tensor({shape.is_tuple ? fmt::format("{}[{}]", name, leaves.size()) : name,
                                   leaf->array, leaf->order, Tensor::Use::kValue, is_fixed}));
    }
    return leaves;
  }

  // The find operation of union-find, with path halving.
  size_t leader_of(size_t tensor) {
    while (leaders_[tensor] != tensor) tensor = leaders_[tensor] = leaders_[leaders_[tensor]];
    return tensor;
  }

  // Merges two sets of tensors. The earlier leader stays, which keep_leaders() relies on.
  void unite(size_t one, size_t other) {
    const auto [kept, merged] = std::minmax({leader_of(one), leader_of(other)});
    leaders_[merged] = kept;
    graph_.tensors[kept].is_fixed |= graph_.tensors[merged].is_fixed;
  }

  void unite(const Leaves& ones, const Leaves& others) {
    count(ones.size());
    for (size_t leaf = 0; leaf < ones.size(); ++leaf) unite(ones[leaf], others[leaf]);
  }

  // Adds an operation with a unique name. Older dumps reuse names across computations, so a repeated name is
  // prefixed with its computation's.
  Operation& add_operation(const std::string& name, size_t index) {
    const std::string unique = names_.insert(name).second ? name : computation().name + "/" + name;
    return graph_.operations.emplace_back(
        Operation{unique, computation_, index, runs_.repeats[computation_]});
  }

  // Adds the current instruction, and returns the tensors of its result.
  Leaves add_instruction() {
    const Instruction& each = instruction();
    if (each.opcode == "tuple") return add_tuple();
    if (each.opcode == "get-tuple-element") return add_element();
    if (each.opcode == "opt-barrier" && each.operands.size() == 1) {
      require_like(operand_shape(0), each.shape);
      return operand_leaves(0);
    }
    Operation& operation = add_operation(each.name, index_);
    operation.work.opcode = each.opcode;
    if (each.opcode == "parameter" || each.opcode == "constant") return add_source(operation);
    const std::vector<size_t> callees = callees_of(each, computation_, module_);
    return callees.empty() ? add_work(operation) : add_call(operation, callees);
  }

  Leaves add_tuple() {
    const Shape& shape = instruction().shape;
    require(shape.is_tuple && shape.parts.size() == instruction().operands.size(),
            "its shape must have one part for each operand");
    Leaves leaves;
    for (size_t operand = 0; operand < shape.parts.size(); ++operand) {
      require_like(operand_shape(operand), shape.parts[operand]);
      leaves.insert(leaves.end(), operand_leaves(operand).begin(), operand_leaves(operand).end());
    }
    return leaves;
  }

  Leaves add_element() {
    const auto text = instruction().attributes.find("index");
    require(instruction().operands.size() == 1 && text != instruction().attributes.end(),
            "it needs one operand and an index");
    const size_t index = parse_number<size_t>(text->second).value_or(kNowhere);
    require(index < operand_shape(0).parts.size(), "its operand has no such part");
    const Shape& part = operand_shape(0).parts[index];
    require_like(part, instruction().shape);
    const auto first = operand_leaves(0).begin() + static_cast<ptrdiff_t>(part.first_leaf);
    return {first, first + static_cast<ptrdiff_t>(part.leaf_count)};
  }

  // Adds a parameter or a constant. For the entry's parameters, entry_computation_layout takes precedence.
  Leaves add_source(Operation& operation) {
    const Instruction& each = instruction();
    const bool is_argument = each.opcode == "parameter" && computation_ == module_.entry;
    const Shape& shape = is_argument && !module_.entry_layout.empty()
                             ? module_.entry_layout[static_cast<size_t>(each.number.value_or(0))]
                             : each.shape;
    Leaves leaves = add_tensors(operation.name, shape, is_argument && keeps_entry_layouts_);
    if (is_argument || each.opcode == "constant") {
      for (const size_t tensor : leaves) graph_.resident_bytes += graph_.tensors[tensor].array.bytes();
    }
    if (!shape.is_tuple) {
      operation.result = leaves[0];
      operation.work.result = shape.array;
    }
    return leaves;
  }

  // Links each tensor of `from` to its counterpart in `to`, which needs it in the same layout.
  void pass(Operation& operation, size_t operand, const Shape& shape, const Leaves& from, const Leaves& to) {
    const std::vector<const Shape*> leaves = shape.leaves();
    for (size_t leaf = 0; leaf < from.size(); ++leaf) {
      std::vector<size_t> same(leaves[leaf]->array.rank());
      std::iota(same.begin(), same.end(), size_t{0});
      operation.links.push_back({from[leaf], to[leaf], Relation::kFollows, std::move(same),
                                 leaves[leaf]->array, true, operand, leaf});
    }
  }

  [[nodiscard]] const Leaves& parameter_of(size_t callee, size_t number, const Shape& argument) const {
    const Computation& called = module_.computations[callee];
    require_like(argument, called.instructions[called.parameters[number]].shape);
    return graph_.values[callee].of_instructions[called.parameters[number]];
  }

  [[nodiscard]] const Leaves& result_of(size_t callee) const {
    const Computation& called = module_.computations[callee];
    require_like(called.instructions[called.root].shape, instruction().shape);
    return graph_.values[callee].returned;
  }

  // Adds a call, a fusion, a loop or a conditional, and links its operands to the callees' parameters.
  Leaves add_call(Operation& operation, const std::vector<size_t>& callees) {
    const bool is_loop = instruction().opcode == "while";
    const bool is_choice = instruction().opcode == "conditional";
    const size_t operands = instruction().operands.size();
    require(!is_loop || operands == 1, "it needs one operand");
    require(!is_choice || operands == callees.size() + 1,
            "it needs a selector, and an operand for each branch");
    for (const size_t callee : callees) {
      const Computation& called = module_.computations[callee];
      require(called.parameters.size() == (is_choice ? 1 : operands),
              fmt::format("'{}' has {} parameters", called.name, called.parameters.size()));
    }

    for (size_t operand = is_choice ? 1 : 0; operand < operands; ++operand) {
      const Shape& shape = operand_shape(operand);
      count(shape.leaf_count);
      pass(operation, operand, shape, operand_leaves(operand),
           is_choice ? parameter_of(callees[operand - 1], 0, shape)
                     : parameter_of(callees[0], operand, shape));
    }

    // All branches of a conditional return one layout. A loop's state has one layout in the parameters of its
    // condition and body, and in its result.
    const Leaves& result = result_of(callees.back());
    for (const size_t callee : callees) {
      if (is_loop) require_like(operand_shape(0), instruction().shape);
      unite(result, is_loop ? parameter_of(callee, 0, instruction().shape) : result_of(callee));
    }
    return result;
  }

  // Adds the tensors of an operation's results. Those with the dimensions of the largest share one layout,
  // unless they are pinned, and any others keep theirs.
  Leaves add_results(Operation& operation) {
    const Work& work = operation.work;
    Leaves leaves = add_tensors(operation.name, instruction().shape, work.result_is_pinned);
    for (const size_t leaf : leaves) {
      Tensor& tensor = graph_.tensors[leaf];
      if (tensor.array.sizes != work.result.sizes) {
        tensor.is_fixed = true;
      } else if (operation.result == kNowhere) {
        operation.result = leaf;
      } else if (!work.result_is_pinned) {
        unite(operation.result, leaf);
      }
    }
    if (leaves.empty()) operation.result = add_tensor({operation.name, work.result});
    graph_.tensors[operation.result].is_splat =
        work.opcode == "broadcast" && work.inputs[0].array.rank() == 0;
    return leaves;
  }

  // Adds an instruction that does work of its own, with a link for each input whose layout matters.
  Leaves add_work(Operation& operation) {
    Work& work = operation.work = work_of(instruction(), computation(), module_.file);
    count(work.inputs.size());
    work.writes_memory = is_stored_[index_];
    Leaves leaves = add_results(operation);

    auto input = work.inputs.begin();
    for (size_t operand = 0; operand < instruction().operands.size(); ++operand) {
      const std::vector<const Shape*> shapes = operand_shape(operand).leaves();
      for (size_t leaf = 0; leaf < shapes.size(); ++leaf, ++input) {
        const size_t from = operand_leaves(operand)[leaf];
        input->is_in_memory = is_loaded_[instruction().operands[operand].instruction];
        input->is_splat = graph_.tensors[from].is_splat || input->array.rank() == 0;
        if (input->relation == Relation::kAny ||
            (input->array.rank() == 0 && input->relation != Relation::kIsRead))
          continue;
        const size_t to = target_of(operation, *input, shapes[leaf]->order, graph_.tensors[from].given);
        operation.links.push_back({from, to, input->relation, input->source, input->array,
                                   !runs_.is_fused[computation_], operand, leaf});
      }
    }
    return leaves;
  }

  // Returns the tensor whose layout decides how an input is needed: a fixed demand, the result, or a reading.
  // Each operand of a contraction has its own reading; the operands of a variadic operation share one.
  size_t target_of(Operation& operation, const Work::Input& input, const Order& written, Order given) {
    if (input.relation == Relation::kIsPinned)
      return add_tensor({"", input.array, written, Tensor::Use::kDemand, true});
    if (input.relation != Relation::kIsRead) return operation.result;
    const bool has_sides = operation.work.kind == Work::Kind::kContraction;
    if (has_sides || operation.readings.empty()) {
      const char* side = !has_sides ? ":operand" : operation.readings.empty() ? ":lhs" : ":rhs";
      operation.readings.push_back(
          add_tensor({operation.name + side, input.array, std::move(given), Tensor::Use::kReading}));
    }
    return operation.readings.back();
  }

  // Adds an operation that passes the root's tensors on to the computation's result.
  void add_return() {
    index_ = computation().root;
    const bool is_entry = computation_ == module_.entry;
    const Shape& shape =
        is_entry && !module_.entry_layout.empty() ? module_.entry_layout.back() : instruction().shape;
    Operation& operation = add_operation(computation().name + ":result", kNowhere);
    operation.work.opcode = "return";
    Graph::Values& values = graph_.values[computation_];
    values.returned = add_tensors(operation.name, shape, is_entry && keeps_entry_layouts_);
    pass(operation, 0, shape, values.of_instructions[index_], values.returned);
  }

  // Makes a result share its layout with the parameter whose memory it reuses, if their dimensions are equal.
  void add_alias(const Module::Alias& alias) {
    const InputError misfit({module_.file, module_.header_line},
                            "input_output_alias does not fit the ENTRY's shapes");
    const auto tensor_at = [&](const Shape* shape, const Leaves& leaves, const std::vector<size_t>& path) {
      size_t leaf = 0;
      for (const size_t step : path) {
        if (step >= shape->parts.size()) throw InputError(misfit);
        shape = &shape->parts[step];
        leaf += shape->first_leaf;
      }
      if (shape->is_tuple) throw InputError(misfit);
      return leaves[leaf];
    };

    const Computation& entry = module_.computations[module_.entry];
    const Graph::Values& values = graph_.values[module_.entry];
    if (alias.parameter >= entry.parameters.size()) throw InputError(misfit);
    const size_t parameter = entry.parameters[alias.parameter];
    const size_t in = tensor_at(&entry.instructions[parameter].shape, values.of_instructions[parameter],
                                alias.parameter_path);
    const size_t out = tensor_at(&entry.instructions[entry.root].shape, values.returned, alias.result_path);
    if (graph_.tensors[in].array.sizes == graph_.tensors[out].array.sizes) unite(in, out);
  }

  // Replaces each set of merged tensors by its leader, and renumbers every reference to a tensor.
  void keep_leaders() {
    std::vector<size_t> number(leaders_.size());
    std::vector<Tensor> kept;
    for (size_t tensor = 0; tensor < number.size(); ++tensor) {
      number[tensor] = leader_of(tensor) == tensor ? kept.size() : number[leader_of(tensor)];
      if (leader_of(tensor) == tensor) kept.push_back(std::move(graph_.tensors[tensor]));
    }
    graph_.tensors = std::move(kept);

    const auto renumber = [&](Leaves& tensors) {
      for (size_t& tensor : tensors) tensor = number[tensor];
    };
    for (Graph::Values& values : graph_.values) {
      std::ranges::for_each(values.of_instructions, renumber);
      renumber(values.returned);
    }
    for (Operation& operation : graph_.operations) {
      if (operation.result != kNowhere) operation.result = number[operation.result];
      renumber(operation.readings);
      for (Link& link : operation.links) {
        link.from = number[link.from];
        link.to = number[link.to];
      }
    }
  }

  // Marks the elementwise operations that can run in place, as nothing else needs their first input. That
  // input must be a computed value: a parameter belongs to the caller, and a reshape or a transpose may be a
  // view of what others need.
  void find_overwritable_inputs() {
    std::vector<size_t> consumers(graph_.tensors.size());
    std::vector<bool> is_computed(graph_.tensors.size());
    for (const Operation& operation : graph_.operations) {
      if (operation.work.kind != Work::Kind::kNone) is_computed[operation.result] = true;
      if (operation.instruction == kNowhere) {
        for (const Link& link : operation.links) ++consumers[link.from];
        continue;
      }
      for (const auto& operand :
           module_.computations[operation.computation].instructions[operation.instruction].operands) {
        for (const size_t tensor : graph_.values[operation.computation].of_instructions[operand.instruction])
          ++consumers[tensor];
      }
    }

    for (Operation& operation : graph_.operations) {
      Work& work = operation.work;
      if (work.kind != Work::Kind::kElementwise || operation.links.empty() || operation.links[0].operand != 0)
        continue;
      const size_t first = operation.links[0].from;
      work.may_overwrite = is_computed[first] && consumers[first] == 1 && !work.inputs[0].is_splat &&
                           work.inputs[0].array.type == work.result.type;
    }
  }

  // Warns of operations that have no cost model, and of loops with an unknown trip count.
  void add_warnings() {
    std::map<std::string, std::vector<int>> lines;
    for (const Operation& operation : graph_.operations) {
      if (operation.work.kind == Work::Kind::kUnmodelled ||
          (operation.work.opcode == "bitcast" && operation.work.result_is_pinned))
        lines[operation.work.opcode].push_back(
            module_.computations[operation.computation].instructions[operation.instruction].line);
    }

    const auto where = [](const std::vector<int>& all) {
      return fmt::format("line {}{}", all[0],
                         all.size() > 1 ? fmt::format(" and {} more", all.size() - 1) : "");
    };
    std::vector<std::string> kinds;
    kinds.reserve(lines.size());
    for (const auto& [opcode, all] : lines) kinds.push_back(fmt::format("{} ({})", opcode, where(all)));
    if (!kinds.empty())
      graph_.warnings.push_back(
          fmt::format("{}: not modelled, so they cost their bytes or keep their layouts: {}", module_.file,
                      fmt::join(kinds, ", ")));
    if (!runs_.uncounted_loops.empty())
      graph_.warnings.push_back(fmt::format("{}: a loop of unknown length counts as one trip ({})",
                                            module_.file, where(runs_.uncounted_loops)));
  }

  Graph& graph_;
  const Module& module_;
  Runs runs_;
  bool keeps_entry_layouts_;
  std::vector<size_t> leaders_;  // each tensor's parent in the union-find forest
  std::unordered_set<std::string> names_;
  size_t arrays_ = 0;

  // The current computation and instruction, and what find_stored_values() found for that computation.
  size_t computation_ = 0;
  size_t index_ = 0;
  std::vector<bool> is_stored_;
  std::vector<bool> is_loaded_;
};

}  // namespace

Graph graph_of(Module module, bool keeps_entry_layouts) {
  Graph graph{std::move(module)};
  GraphBuilder(graph, keeps_entry_layouts).build();
  return graph;
}

}  // namespace tunefarm::hlo

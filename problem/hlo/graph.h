#pragma once

#include <string>
#include <vector>

#include "problem/hlo/work.h"

namespace tunefarm::hlo {

// An array, or several that must share one layout. Tuples and calls only give tensors other names.
struct Tensor {
  enum class Use : uint8_t {
    kValue,    // a value that the program holds
    kReading,  // the layout in which an operation reads an operand
    kDemand,   // the layout that a pinned operand must have
  };

  std::string name;
  Array array;
  Order given;  // the layout that it has in the module as written
  Use use = Use::kValue;
  bool is_fixed = false;  // whether it must keep the given layout
  bool is_splat = false;  // whether it is a broadcast scalar
};

// An edge from a tensor to a consumer, which may need it in another layout.
struct Link {
  size_t from;  // the tensor that is consumed
  size_t to;    // the consumer's result, reading or demand, or the tensor that it is passed on as
  Relation relation;
  std::vector<size_t> source;  // maps the dimensions of `to` to those of `from`; see projected()
  Array array;
  bool is_in_memory;  // false inside a fusion
  // The consumer's operand that holds the tensor, and its index among that operand's arrays.
  size_t operand;
  size_t leaf;
};

// A node of the graph: an instruction, or the return from a computation.
struct Operation {
  std::string name;
  size_t computation;
  size_t instruction;  // kNowhere for the computation's return, whose one operand is the root
  double repeats;      // how often it runs per run of the entry
  Work work;
  size_t result = kNowhere;      // a tensor; kNowhere if it only passes values on
  std::vector<size_t> readings;  // at most two tensors, of Use::kReading
  std::vector<Link> links;
};

// A module as the layout search sees it: tensors that each need a layout, and the operations between them.
struct Graph {
  // The indices of the tensors for a shape's arrays, depth first.
  using Leaves = std::vector<size_t>;
  // The tensors of one computation's instructions and of its result.
  struct Values {
    std::vector<Leaves> of_instructions;  // empty where the computation is not part of the graph
    Leaves returned;
  };

  Module module;
  std::vector<Tensor> tensors;
  std::vector<Operation> operations;
  std::vector<Values> values;  // indexed by computation
  double resident_bytes = 0;   // the size of the entry's parameters and of all constants
  std::vector<std::string> warnings;
};

// Builds the graph of a module. With `keeps_entry_layouts`, the entry's parameters and results are fixed in
// their given layouts. Throws InputError.
Graph graph_of(Module module, bool keeps_entry_layouts);

}  // namespace tunefarm::hlo

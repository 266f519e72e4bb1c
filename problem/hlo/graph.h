#pragma once

#include <string>
#include <vector>

#include "problem/hlo/work.h"

namespace tunefarm::hlo {

// Whatever has one layout. Tuples and calls only give tensors other names.
struct Tensor {
  enum class Use : uint8_t {
    kValue,
    kReading,  // how an operation reads an operand
    kDemand,   // what a pinned operand must be
  };

  std::string name;
  Array array;
  Order given;
  Use use = Use::kValue;
  bool is_fixed = false;
  bool is_splat = false;
};

// A tensor on its way to a consumer, which may need it in another layout.
struct Link {
  size_t from;
  size_t to;
  Relation relation;
  std::vector<size_t> source;
  Array array;
  bool is_in_memory;
  // Where it is consumed: an array among those of an operand.
  size_t operand;
  size_t leaf;
};

struct Operation {
  std::string name;
  size_t computation;
  size_t instruction;  // kNowhere for the computation's return, whose one operand is the root
  double repeats;
  Work work;
  size_t result = kNowhere;      // kNowhere where it only passes values on
  std::vector<size_t> readings;  // at most two
  std::vector<Link> links;
};

struct Graph {
  // The tensors of the arrays in a shape.
  using Leaves = std::vector<size_t>;
  struct Values {
    std::vector<Leaves> of_instructions;  // empty where the computation is not part of the graph
    Leaves returned;
  };

  Module module;
  std::vector<Tensor> tensors;
  std::vector<Operation> operations;
  std::vector<Values> values;  // of each computation
  double resident_bytes = 0;   // of the entry's parameters, and of constants
  std::vector<std::string> warnings;
};

// Throws InputError.
Graph graph_of(Module module, bool keeps_entry_layouts);

}  // namespace tunefarm::hlo

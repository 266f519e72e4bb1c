#pragma once

#include <string>
#include <vector>

#include "problem/hlo/module.h"

namespace tunefarm::hlo {

// How an operand's layout bears on its consumer's.
enum class Relation : uint8_t {
  kFollows,     // it must have the result's, or is copied
  kTransposes,  // the same, but the operation is itself the copy
  kReshapes,    // the operation moves it unless both hold the same sequence
  kIsRead,      // the operation reads it in a layout that is chosen by itself
  kIsPinned,    // it must keep the one that it came with
  kAny,
};

// What a dimension is to a contraction or a reduction.
enum class Role : uint8_t { kRow, kColumn, kDepth, kBatch, kWindow };

// What an operation does, without its name and neighbours: all that a cost may depend on.
struct Work {
  enum class Kind : uint8_t {
    kNone,  // but for what its relations cost
    kElementwise,
    kBroadcast,
    kReduce,
    kContraction,
    kSlice,
    kUpdateSlice,
    kGather,
    kScatter,
    kUnmodelled,
  };
  struct Input {
    Array array;
    Relation relation = Relation::kAny;
    std::vector<size_t> source;  // see projected()
    std::vector<Role> roles;
    bool is_in_memory = true;  // and not a value inside a fusion
    bool is_splat = false;     // one scalar throughout
  };
  // `batches` products of rows x depth by depth x columns.
  struct Product {
    double batches = 1, rows = 1, columns = 1, depth = 1;
    bool is_precise = false;  // float32 must not be rounded to bfloat16
  };
  // `count` slices of the first input.
  struct Lookup {
    int64_t count = 0;
    std::vector<int64_t> sizes;
    bool is_sorted = false;
  };

  Kind kind = Kind::kNone;
  std::string opcode;
  Array result;  // the largest, of several
  double other_result_bytes = 0;
  std::vector<Role> roles;  // of the result
  bool writes_memory = true;
  bool may_overwrite = false;  // its first input, which nothing else needs
  bool result_is_pinned = false;
  std::vector<Input> inputs;  // one for each array among the operands
  Product product;
  Lookup lookup;

  // Equal for equal work.
  [[nodiscard]] std::string signature() const;
};

// For any instruction but those that only name, gather up or pass on values. Throws InputError.
Work work_of(const Instruction& instruction, const Computation& computation, const std::string& file);

}  // namespace tunefarm::hlo

#pragma once

#include <string>
#include <vector>

#include "problem/hlo/module.h"

namespace tunefarm::hlo {

// How an operand's layout is tied to its consumer's.
enum class Relation : uint8_t {
  kFollows,     // it must have the result's layout, or else it is copied
  kTransposes,  // likewise, but the operation is itself the copy
  kReshapes,    // the operation moves the data unless both hold the elements in the same sequence
  kIsRead,      // the operation reads it in a layout that is chosen separately from the result's
  kIsPinned,    // it must arrive in the layout that was written
  kAny,         // its layout does not matter
};

// The role of a dimension in a contraction or a reduction. kDepth is contracted or reduced, and kWindow is a
// spatial dimension of a convolution.
enum class Role : uint8_t { kRow, kColumn, kDepth, kBatch, kWindow };

// What an operation does, without its name and neighbours: all that a cost may depend on.
struct Work {
  enum class Kind : uint8_t {
    kNone,  // it costs only what its inputs' relations cost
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
    bool is_in_memory = true;  // false for a value inside a fusion
    bool is_splat = false;     // whether it is one scalar throughout
  };
  // A contraction as `batches` matrix products of rows x depth by depth x columns.
  struct Product {
    double batches = 1, rows = 1, columns = 1, depth = 1;
    bool is_precise = false;  // float32 must not be rounded to bfloat16
  };
  // An indexed access to `count` slices of the first input, each with the dimensions `sizes`.
  struct Lookup {
    int64_t count = 0;
    std::vector<int64_t> sizes;
    bool is_sorted = false;
  };

  Kind kind = Kind::kNone;
  std::string opcode;
  Array result;  // the largest, if there are several
  double other_result_bytes = 0;
  std::vector<Role> roles;  // of the result
  bool writes_memory = true;
  bool may_overwrite = false;  // whether it may overwrite its first input, which nothing else needs
  bool result_is_pinned = false;
  std::vector<Input> inputs;  // one for each array among the operands
  Product product;
  Lookup lookup;

  // Returns a key that is equal for equal work.
  [[nodiscard]] std::string signature() const;
};

// Describes an instruction's work and validates its shapes. It is not for instructions that only name, group
// or pass on values, such as parameters, tuples and calls. Throws InputError.
Work work_of(const Instruction& instruction, const Computation& computation, const std::string& file);

}  // namespace tunefarm::hlo

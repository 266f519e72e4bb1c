#pragma once

#include <array>
#include <memory>
#include <optional>

#include "common/descriptor.h"
#include "common/trial.h"
#include "layout/padding.h"
#include "problem/hlo/graph.h"

namespace tunefarm::layout {

// How a tensor is laid out: the order of its dimensions and, on an IPU, its distribution over tiles.
struct Placement {
  struct Spread {
    int64_t tiles;  // the maximum number of tiles that hold it
    int64_t grain;  // each tile's share is a multiple of this many elements

    bool operator==(const Spread&) const = default;
  };

  hlo::Order order;
  std::optional<Spread> spread;  // only on an IPU
};

// One way to run an operation, such as a tile shape. Only its chip knows what the numbers mean.
struct Knob {
  std::string name;
  std::array<int64_t, 8> numbers{};
};

// All the choices that one operation's cost depends on.
struct Setting {
  const Placement& result;
  std::array<const Placement*, 2> readings;  // the placements in which it reads operands; null if unused
  const Knob& knob;
};

// The modelled cost of one run of an operation.
struct Cost {
  double seconds = 0;
  const char* bound = "";        // the name of the bottleneck
  const char* misfit = nullptr;  // the name of the memory that is too small; null if it fits
  double matrix_use = 0;         // the fraction of the matrix units' peak rate
};

// A conversion of a tensor from one placement to another. The two arrays differ only in a reshape.
struct Move {
  const hlo::Array& from_array;
  const Placement& from;
  const hlo::Array& to_array;
  const Placement& to;
  bool is_same_sequence;  // whether both hold the elements in the same linear order
  bool is_in_memory;      // false for a value inside a fusion
};

// How an operation traverses an array, tile by tile. Dimensions go from minor to major.
struct Walk {
  std::vector<int64_t> sizes;
  std::vector<int64_t> tile;
  Storage storage;
};

// The cost model of one kind of device. Work of the kind kNone costs nothing, but its result must fit in
// memory.
class Chip {
 public:
  virtual ~Chip() = default;

  // Returns how many of an operand's most minor dimensions affect the cost of the operation that reads it.
  [[nodiscard]] virtual size_t visible() const = 0;
  // Returns the placements to try for a tensor. The first is the one that it has in the input module.
  [[nodiscard]] virtual std::vector<Placement> placements(const hlo::Tensor& tensor) const = 0;
  // Returns the ways to run an operation. There is at least one.
  [[nodiscard]] virtual std::vector<Knob> knobs(const hlo::Work& work) const = 0;
  // Returns the cost of one run of an operation, without any copies of its operands.
  [[nodiscard]] virtual Cost cost(const hlo::Work& work, const Setting& setting) const = 0;
  // Returns the time of a conversion, which is 0 if no data has to move.
  [[nodiscard]] virtual double move_seconds(const Move& move) const = 0;
  // Returns the memory that an array takes, including padding.
  [[nodiscard]] virtual double stored_bytes(const hlo::Array& array, const Placement& placement) const = 0;
  // Returns the traversal that the setting implies, for the verifier to check.
  [[nodiscard]] virtual Walk walk(const hlo::Work& work, const Setting& setting) const = 0;
};

// Returns the names of the simulated devices that tune layouts but run no kernels.
std::vector<std::string> built_in_chips();
// Returns the built-in chip of this name, ignoring letter case, or nothing if there is none.
std::optional<Descriptor> find_chip(const std::string& name);
bool is_tpu(const Descriptor& device);

// Returns the cost model for a device. Throws InputError if the device cannot tune layouts.
std::unique_ptr<Chip> chip_for(const Descriptor& device, const Method& method, const hlo::Graph& graph);
// Returns the cost model of a processor, which is no simulated device: it only shortlists what is measured.
std::unique_ptr<Chip> make_processor();

}  // namespace tunefarm::layout

#pragma once

#include <array>
#include <memory>
#include <optional>

#include "common/descriptor.h"
#include "common/trial.h"
#include "layout/padding.h"
#include "problem/hlo/graph.h"

namespace tunefarm::layout {

// Where a tensor lies: in an order, and on an IPU over so many tiles, in pieces that are multiples of a
// grain.
struct Placement {
  hlo::Order order;
  int64_t spread = 0;
  int64_t grain = 0;
};

// One way to run an operation. Only its chip knows what the numbers mean.
struct Knob {
  std::string name;
  std::array<int64_t, 8> numbers{};
};

struct Setting {
  const Placement& result;
  std::array<const Placement*, 2> readings;
  const Knob& knob;
};

struct Cost {
  double seconds = 0;
  const char* bound = "";
  const char* misfit = nullptr;  // the memory that is too small
  double matrix_use = 0;         // the share of the matrix units' peak
};

// A tensor on its way from one placement to another. The arrays differ in a reshape.
struct Move {
  const hlo::Array& from_array;
  const Placement& from;
  const hlo::Array& to_array;
  const Placement& to;
  bool is_same_sequence;
  bool is_in_memory;
};

// How an operation goes through an array. Dimensions go from minor to major.
struct Walk {
  std::vector<int64_t> sizes;
  std::vector<int64_t> tile;
  Storage storage;
};

// The cost model of one kind of device. Work of the kind kNone costs nothing, but its result must fit.
class Chip {
 public:
  virtual ~Chip() = default;

  // How many of an operand's most minor dimensions bear on the operation that reads it.
  [[nodiscard]] virtual size_t visible() const = 0;
  // The first is as it came.
  [[nodiscard]] virtual std::vector<Placement> placements(const hlo::Tensor& tensor) const = 0;
  // At least one.
  [[nodiscard]] virtual std::vector<Knob> knobs(const hlo::Work& work) const = 0;
  [[nodiscard]] virtual Cost cost(const hlo::Work& work, const Setting& setting) const = 0;
  [[nodiscard]] virtual double move_seconds(const Move& move) const = 0;
  [[nodiscard]] virtual double stored_bytes(const hlo::Array& array, const Placement& placement) const = 0;
  [[nodiscard]] virtual Walk walk(const hlo::Work& work, const Setting& setting) const = 0;
};

// The simulated devices that run no kernels.
std::vector<std::string> built_in_chips();
// In any letter case.
std::optional<Descriptor> find_chip(const std::string& name);
bool is_tpu(const Descriptor& device);

// Throws InputError for a device that tunes no layouts.
std::unique_ptr<Chip> chip_for(const Descriptor& device, const Method& method, const hlo::Graph& graph);

}  // namespace tunefarm::layout

#pragma once

#include "layout/chip.h"

// The factories of the chips' cost models, and the helpers that those models share.
namespace tunefarm::layout {

std::unique_ptr<Chip> make_tpu(const Descriptor& device);
std::unique_ptr<Chip> make_ipu(const Descriptor& device, double resident_bytes);
std::unique_ptr<Chip> make_tensor_cores(const Descriptor& device, bool allows_fp16_accumulation);

// Returns one of the device's hardware figures. Throws InputError if it is missing, below `minimum` or
// implausibly large.
double figure_of(const Descriptor& device, const std::string& name, double minimum = 1e-3);

std::vector<Placement> placements_in(const std::vector<hlo::Order>& orders);
// Returns whether the work takes no time: it only names a value, has an empty result, or broadcasts a scalar
// that its consumers can use directly.
bool is_free(const hlo::Work& work);
// Returns whether the opcode is a division, a root or a transcendental function.
bool is_slow_function(const std::string& opcode);
// Returns the array that an operation traverses once: a reduction's operand, the update of a scatter or of a
// slice, or otherwise the result.
const hlo::Array& driving_array(const hlo::Work& work);
// Returns the placement in which driving_array() is traversed.
const Placement& driving_placement(const hlo::Work& work, const Setting& setting);
// Returns the number of elements in each slice that the work looks up.
int64_t slice_elements(const hlo::Work& work);
std::vector<int64_t> minor_to_major_sizes(const hlo::Array& array, const hlo::Order& order);
// Spreads a matrix product's tile of `rows` x `columns` over the dimensions of its result. Returns the tile's
// extent in each, from minor to major.
std::vector<int64_t> product_tile(const hlo::Work& work, const hlo::Order& order, int64_t rows,
                                  int64_t columns);

}  // namespace tunefarm::layout

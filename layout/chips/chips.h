#pragma once

#include "layout/chip.h"

// What the chips share.
namespace tunefarm::layout {

std::unique_ptr<Chip> make_tpu(const Descriptor& device);
std::unique_ptr<Chip> make_ipu(const Descriptor& device, double resident_bytes);
std::unique_ptr<Chip> make_tensor_cores(const Descriptor& device, bool allows_fp16_accumulation);

// Throws InputError where the device lacks it, or it is below `least`.
double figure_of(const Descriptor& device, const std::string& name, double least = 1e-3);

std::vector<Placement> placements_in(const std::vector<hlo::Order>& orders);
// Nothing is done for it: it only names a value, or spreads a scalar that its consumers take as it is.
bool is_free(const hlo::Work& work);
// Division and the transcendental functions.
bool is_slow_function(const std::string& opcode);
// The array that an operation goes through once: a reduction's operand, an update, or else the result.
const hlo::Array& driving_array(const hlo::Work& work);
const Placement& driving_placement(const hlo::Work& work, const Setting& setting);
// Of each slice that is looked up.
int64_t slice_elements(const hlo::Work& work);
std::vector<int64_t> minor_to_major_sizes(const hlo::Array& array, const hlo::Order& order);
// A product's tile of `rows` x `columns`, over the dimensions of its result, from minor to major.
std::vector<int64_t> product_tile(const hlo::Work& work, const hlo::Order& order, int64_t rows,
                                  int64_t columns);

}  // namespace tunefarm::layout

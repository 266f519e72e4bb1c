#pragma once

#include "backends/data/elements.h"

// The host's way of doing what elements.h offers. It works in place on memory that the host can address, and
// moves any other across in pieces, so that it never needs room for a whole buffer.
namespace tunefarm::data {

// Fills `to` with the elements' bytes from `offset` on. Both must be whole elements.
void read_on_host(const Elements& elements, size_t offset, std::span<char> to);
void write_on_host(DeviceMemory& memory, size_t offset, const Elements& elements, size_t bytes);
void set_apart_on_host(const Elements::Stored& changed, const Elements& others, size_t element_bytes,
                       size_t count);
Tally survey_on_host(const Question& question, const Operands& operands, Indices indices);

}  // namespace tunefarm::data

#pragma once

#include "simulator/gpu.h"

namespace tunefarm::sim {

// Builds a GPU from any mix of Accel-Sim's gpgpusim.config, trace.config and tuner output. The last value of
// an option wins, and values that no file gives are assumed from the nearest built-in GPU. An absent `model`
// is taken from the tuner's output, or else from the name of the first file's folder. Throws InputError.
Gpu import_accel_sim(const std::vector<std::string>& paths,
                     const std::optional<std::string>& model = std::nullopt);

// Returns the lines of a trace.config that describe the GPU's tensor cores. Throws InputError if it has none.
std::string tensor_lines(const Gpu& gpu);

}  // namespace tunefarm::sim

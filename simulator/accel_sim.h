#pragma once

#include "simulator/gpu.h"

namespace tunefarm::sim {

// From Accel-Sim's gpgpusim.config, trace.config and tuner output, in any mix. The last value of an option
// wins. What they leave open is assumed from the nearest built-in device. Throws InputError.
Gpu import_accel_sim(const std::vector<std::string>& paths, const std::string& model = "");

// The tensor-core lines of a trace.config. Throws InputError where it has no such cores.
std::string tensor_lines(const Gpu& gpu);

}  // namespace tunefarm::sim

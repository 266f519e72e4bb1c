#pragma once

#include <string>
#include <string_view>

// Files that were written for nvcc have the host's code and headers beside their kernels. NVRTC takes
// neither.
namespace tunefarm::cuda {

// This stands in the text where the #include of a header was that only the host can use.
inline constexpr std::string_view kInPlaceOfHostHeader =
    "namespace std {}  // in place of a header for the host";

// Returns a flattened source without the host's headers. If it has those, a main() or a launch with <<< >>>,
// it also loses each declaration that is not for the device, and that neither the device's code nor `wanted`
// names, directly or not. Lines keep their numbers.
std::string without_host_code(const std::string& source, std::string_view wanted);

}  // namespace tunefarm::cuda

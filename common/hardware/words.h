#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tunefarm::hardware {

// Splits a device's name into lower-case words, without punctuation and trade marks, and separates a series
// from its number: "GeForce(R) RTX3070Ti" gives geforce, rtx, 3070, ti. The characters of `kept` count as
// letters.
std::vector<std::string> words_of(std::string_view name, std::string_view kept = "");
// Returns words_of() joined by single spaces.
std::string plain_name(std::string_view name, std::string_view kept = "");

// Returns the model from PoCL's name for a CPU, "pthread-TARGET-Model" or "cpu-TARGET-Model", where TARGET
// may contain a hyphen. Any other name is returned unchanged.
std::string_view without_pocl_prefix(std::string_view name);

// Returns the model number in an OpenCL version string, such as "640" for "OpenCL 2.0 Adreno(TM) 640", or
// nothing if there is none. Qualcomm's driver may give the model nowhere else.
std::optional<std::string> adreno_number_in(std::string_view version);

}  // namespace tunefarm::hardware

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunefarm::hardware {

// A device's name in lower case, without punctuation and trade marks, and with a series apart from its
// number: "GeForce(R) RTX3070Ti" is geforce, rtx, 3070, ti. The characters of `kept` count as letters.
std::vector<std::string> words_of(std::string_view name, std::string_view kept = "");
// The same with one space between the words.
std::string plain_name(std::string_view name, std::string_view kept = "");

// PoCL calls a processor "pthread-TARGET-Model", or "cpu-TARGET-Model"; TARGET may hold a hyphen.
std::string_view without_pocl_prefix(std::string_view name);

// Qualcomm's driver may give the model only in its OpenCL version: "640" for "OpenCL 2.0 Adreno(TM) 640", and
// nothing for another's.
std::string adreno_number_in(std::string_view version);

}  // namespace tunefarm::hardware

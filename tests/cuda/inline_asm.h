#pragma once

#include <string>
#include <string_view>

namespace standin {

// Turns each asm statement of preprocessed source into a call of standin_run_ptx.
std::string with_asm_as_calls(std::string_view source);

}  // namespace standin

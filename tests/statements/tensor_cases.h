#pragma once

#include "tests/statements/cases.h"

namespace tunefarm::test {

// Returns the families of products on tensor cores, with their forms.
std::vector<Template> tensor_core_templates();

}  // namespace tunefarm::test

#pragma once

#include <string>
#include <vector>

#include "app/profiles.h"
#include "common/json_value.h"

namespace tunefarm {

Json json_of(const Listed& listed);
std::string profiles_text(const app::ProfileList& list);
Json profiles_json(const app::ProfileList& list);
std::string profiles_csv(const std::vector<Listed>& listed);

}  // namespace tunefarm

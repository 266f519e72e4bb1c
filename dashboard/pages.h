#pragma once

#include <string>
#include <string_view>

// The files of dashboard/pages, as the build has embedded them.
namespace tunefarm::dashboard {

std::string_view style_sheet();
std::string_view script();
// Returns the empty HTML document in which the script draws. `head` is the markup that supplies its style and
// script.
std::string page_with(std::string_view head);

}  // namespace tunefarm::dashboard

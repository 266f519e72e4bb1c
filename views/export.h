#pragma once

#include <string>

#include "app/export.h"

namespace tunefarm {

// Returns the bytes of an export's file. It takes them out of `exported`, as they may be many.
std::string take_export_bytes(app::Exported& exported);
// Returns the error's message, with a table of the options that select each candidate.
std::string ambiguous_export_text(const app::AmbiguousExport& error);

}  // namespace tunefarm

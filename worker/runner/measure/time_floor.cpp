#include "worker/runner/measure/time_floor.h"
namespace tunefarm { std::optional<TimeFloor> time_floor(const Problem&, const Sizes&, const Descriptor&) { return {}; } }

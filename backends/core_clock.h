#pragma once

namespace tunefarm {

// The clock of a device's cores at one moment.
struct CoreClock {
  double mhz;
  // The factor by which the power cap holds it below its maximum. That is 1 while the cap is not in effect.
  double capped_by = 1;
};

}  // namespace tunefarm

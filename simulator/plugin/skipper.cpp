#include "simulator/plugin/skipper.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tunefarm::sim {

void Skipper::Series::add(long double value) {
  if (length >= 2 && value - last != stride) is_linear = false;
  stride = value - last;
  last = value;
  ++length;
}

Skipper::Skipper(const Listing::CountedLoop& loop, size_t lanes, std::optional<size_t>& enough)
    : loop_(loop), enough_(enough), lanes_(lanes, {std::vector<oclgrind::TypedValue>(loop.counters.size())}) {
  restart();
}

void Skipper::restart() {
  for (Lane& lane : lanes_) {
    lane.counters.assign(loop_.counters.size(), {});
    lane.tests.assign(loop_.tests.size(), {});
  }
  wrapped_.assign(loop_.periods.size(), {});
  starts_.clear();
}

void Skipper::note_counter(size_t lane, size_t index, const oclgrind::TypedValue& value) {
  lanes_[lane].places[index] = value;
}

void Skipper::note_test(size_t lane, size_t index, const oclgrind::WorkItem& item) {
  const llvm::ICmpInst& test = *loop_.tests[index];
  const auto length = [&](unsigned which) {
    const oclgrind::TypedValue value = item.getOperand(test.getOperand(which));
    return test.isUnsigned() ? static_cast<long double>(value.getUInt())
                             : static_cast<long double>(value.getSInt());
  };
  lanes_[lane].tests[index].add(length(0) - length(1));
}

// Sets the period of the loop's branches to the least common multiple of the periods of its remainders and
// masks, using their strides in the latest two iterations. A period that is too long to run through is
// ignored.
void Skipper::find_period(const oclgrind::WorkItem& item) {
  constexpr uint64_t kLongest = 2048;
  period_ = 1;
  for (size_t index = 0; index < loop_.periods.size(); ++index) {
    const llvm::Instruction& wrap = *loop_.periods[index];
    const oclgrind::TypedValue counter = item.getOperand(wrap.getOperand(0));
    if (counter.data == nullptr) continue;
    wrapped_[index].add(static_cast<long double>(counter.getSInt()));
    const uint64_t operand = item.getOperand(wrap.getOperand(1)).getUInt();
    if (operand == 0 || operand > INT32_MAX) continue;
    const uint64_t modulus =
        wrap.getOpcode() == llvm::Instruction::And ? std::bit_ceil(operand + 1) : operand;
    const uint64_t joint = std::lcm(
        period_, modulus / std::gcd(modulus, static_cast<uint64_t>(std::abs(wrapped_[index].stride))));
    if (joint <= kLongest) period_ = joint;
  }
}

// Returns true once enough iterations have run to allow a skip. A short body runs many iterations, and a
// power of two of them, so that the trace shows how they share a cache line.
bool Skipper::has_seen_enough(size_t steps) {
  constexpr size_t kMaxIterations = 64;
  constexpr size_t kAfterASkip = 8;
  constexpr size_t kEnoughSteps = 512;
  constexpr size_t kAmpleSteps = 4096;
  const size_t seen = starts_.size();
  if (seen < std::max(kMinIterations, period_)) return false;
  const size_t spent = steps - starts_[0];
  if (!enough_ && (spent >= kAmpleSteps || seen >= kMaxIterations ||
                   (spent >= kEnoughSteps && std::has_single_bit(seen))))
    enough_ = seen;
  return enough_ && seen >= (has_skipped_ ? std::min(*enough_, kAfterASkip) : *enough_);
}

// Returns how many iterations a lane can skip before an exit test may change: 0 if a counter or a test is not
// linear, and infinity if no test will change. A comparison keeps its result while the difference of its
// operands keeps its sign.
long double Skipper::skippable(const Lane& lane) const {
  if (!std::ranges::all_of(lane.counters, &Series::is_linear)) return 0;
  long double maximum = INFINITY;
  for (const Series& test : lane.tests) {
    if (!test.is_linear || test.length != starts_.size()) return 0;
    if (test.stride != 0 && test.last * test.stride <= 0)
      maximum = std::min(maximum, std::ceil(std::abs(test.last / test.stride)) - 1);
  }
  return maximum;
}

bool Skipper::begin_iteration(std::span<oclgrind::WorkItem* const> items, uint64_t lanes, bool is_entry,
                              std::vector<Step>& steps) {
  if (is_entry) {
    restart();
    has_skipped_ = false;
  } else if (starts_.size() < kMinIterations) {
    find_period(*items[static_cast<size_t>(std::countr_zero(lanes))]);
  }

  // Each active lane's counters are recorded. The warp can skip only as far as all its lanes can.
  long double skipped = has_seen_enough(steps.size()) ? INFINITY : 0;
  for (size_t number = 0; number < items.size(); ++number) {
    if ((lanes >> number & 1) == 0) continue;
    Lane& lane = lanes_[number];
    for (size_t index = 0; index < loop_.counters.size(); ++index) {
      if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(loop_.counters[index])) {
        void* place =
            items[number]->getPrivateMemory()->getPointer(items[number]->getOperand(variable).getPointer());
        lane.places[index] = {oclgrind::getTypeSize(variable->getAllocatedType()), 1,
                              static_cast<uint8_t*>(place)};
      }
      lane.counters[index].add(static_cast<long double>(lane.places[index].getSInt()));
    }
    if (skipped > 0) skipped = std::min(skipped, skippable(lane));
  }

  // Only whole periods are skipped. The rest of a period is run.
  skipped = std::floor(skipped / static_cast<long double>(period_)) * static_cast<long double>(period_);
  const bool skips = skipped > 1 && std::isfinite(skipped);
  if (skips) {
    for (size_t number = 0; number < items.size(); ++number) {
      Lane& lane = lanes_[number];
      for (size_t index = 0; (lanes >> number & 1) != 0 && index < loop_.counters.size(); ++index) {
        const auto stride = static_cast<uint64_t>(static_cast<int64_t>(lane.counters[index].stride));
        lane.places[index].setUInt(lane.places[index].getUInt() + stride * static_cast<uint64_t>(skipped));
      }
    }

    // The latest iterations, a whole number of periods, take on the weight of the skipped ones.
    const size_t typical = std::max(period_, std::max<size_t>(2, starts_.size() / 2) / period_ * period_);
    for (Step& step : std::span(steps).subspan(starts_[starts_.size() - typical]))
      step.weight *= 1 + static_cast<double>(skipped) / static_cast<double>(typical);
    restart();
    has_skipped_ = true;
  }

  starts_.push_back(steps.size());
  return skips;
}

}  // namespace tunefarm::sim

#include "search/model/price_list.h"

namespace tunefarm {
namespace {

// The costs are those of a typical machine, as no trial may depend on the fleet.
constexpr float kCompilersOfADevice = 16;
constexpr float kLaunchesOfATrial = 10;
constexpr float kOverheadOfATrialMs = 3;
// Where no compile time is known, a compile counts as this many measurements.
constexpr float kUnknownCompile = 1;
// This is the chance of a program that has failed at another size, for a reason that may not hold here.
constexpr float kSecondChance = 0.02F;

}  // namespace

Eigen::ArrayXf PriceList::yields() {
  catch_up();

  // The unit of cost is one measurement.
  const auto best_ms = static_cast<float>(ledger_.results(size_).best_time_ms);
  const float measuring_ms = kOverheadOfATrialMs + kLaunchesOfATrial * best_ms;
  Eigen::ArrayXf yields = forecast_->chance_to_fit;
  if (forecast_->compile_ms) {
    yields /= 1 + *forecast_->compile_ms / (kCompilersOfADevice * measuring_ms);
  } else {
    yields /= 1 + kUnknownCompile;
  }

  // A program in flight keeps its price, or all sizes would take it up before one knows whether it fits.
  for (const auto& [index, number] : shared_) {
    const Ledger::Program& program = ledger_.program(number);
    if (program.has_passed) {
      yields[index] = 1;
    } else if (program.first_result) {
      yields[index] = builds_.is_unusable(program) ? 0 : kSecondChance;
    }
  }
  return yields;
}

void PriceList::catch_up() {
  constexpr size_t kProgramsForEachNew = 16;  // a forecast is renewed once this share of programs is new
  if (!forecast_ || builds_.programs_seen() > forecast_from_ + forecast_from_ / kProgramsForEachNew) {
    forecast_ = builds_.forecast(model_.pool());
    forecast_from_ = builds_.programs_seen();
  }

  const std::vector<size_t>& programs = ledger_.programs_for(size_);
  for (; looked_up_ < programs.size() && ledger_.sharers_of(size_) > 1; ++looked_up_) {
    const size_t program = programs[looked_up_];
    const std::optional<Point> point = ledger_.point_at(size_, ledger_.program(program).configuration);
    if (const auto index = point ? model_.index_of(*point) : std::nullopt)
      shared_.push_back({*index, program});
  }
}

}  // namespace tunefarm

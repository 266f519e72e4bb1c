#pragma once

#include <cstddef>

namespace tunefarm {

// Every number by which a runner decides a time, a verdict or a winner. The factors that the coordinator
// applies too are in common/trial.h and common/statistics.h.
struct MeasuringPolicy {
  // How many launches make up one sample.
  struct Batch {
    // A launch longer than this needs no warm-up, and is costly enough not to repeat without need.
    double long_launch_ms = 20;
    // A batch ends at this many launches, or once they have taken this long.
    size_t usual_launches = 9;
    double enough_ms = 2;
    // It goes on, up to this many launches, until it spans this many ticks of the device's clock.
    size_t max_launches = 256;
    double enough_ticks = 50;
  };

  // When a trial has enough samples. The bar is low, as the finals tell the close runners-up apart.
  struct Trial {
    // A first run that gives this many samples has warmed up by itself, and needs no other.
    size_t enough_first_samples = 3;
    // Sampling always ends at this many samples.
    size_t max_samples = 5;
    // It ends at this many if the slowest is within this factor of the fastest.
    size_t min_tight_samples = 3;
    double tight_factor = 1.03;
    // It ends at this many if they have taken this long together.
    size_t min_long_samples = 2;
    double max_total_ms = 200;
    // The fastest of n samples may yet be beaten by this share, divided by n. A trial that is further above
    // the cut-off cannot win.
    double luck_margin = 0.2;
    // Earlier samples are discarded as warm-up at most this many times.
    int max_warm_ups = 8;
    // A first launch that shared the device rules a variant out only if it took longer than this.
    double min_hopeless_shared_ms = 100;
  };

  // How launches on a throttled device are repeated.
  struct Throttling {
    // After this many repeats in a trial or a racer's sample, throttled launches are kept.
    int max_retakes = 4;
    // The pause before the first repeat, which doubles each time.
    double first_pause_s = 0.05;
  };

  // How a runner waits for interference to pass.
  struct Interference {
    // The pause between the canary's readings doubles from the first of these to the second.
    double first_pause_s = 0.02;
    double max_pause_s = 0.32;
    // A stage has never settled if over one in this many of its kept measurements may be disturbed.
    size_t unsettled_one_in = 3;
  };

  // How racers are eliminated, and the winner is timed. A lag is the logarithm of a ratio of scores.
  struct Race {
    // A lag below this is too small to matter, and eliminates nobody.
    double negligible_lag = 0.01;
    // A lag is significant at this many standard errors.
    double standard_errors = 2.5;
    // The noise is estimated from n differences, and is widened by this share, divided by n.
    double small_sample_widening = 4;
    // A racer's mean lag that exceeds its median by this much is taken to come from interference.
    double disturbed_lag = 0.1;
    // The racers are first judged after at least this many rounds.
    size_t first_rounds = 2;
    // The canary is read about once in this many samples.
    size_t samples_between_readings = 8;
    // A qualifying round keeps at most this many racers, divided by its rounds, so it narrows as it goes on.
    size_t racers_times_rounds = 96;
    // A final race with a tie runs this many rounds unless they are slow, and ends at this many samples.
    size_t min_rounds = 3;
    size_t max_samples = 320;
    // A tie wider than this may hide a real difference, and gets this many times the samples and the time.
    double wide_tie = 0.03;
    size_t overtime_factor = 5;
    // A beaten racer that lags by more than this is not timed afresh with the winner.
    double far_behind_lag = 0.25;
    // Timing afresh runs this many rounds at a time, up to the maximum.
    size_t fresh_rounds_at_a_time = 3;
    size_t max_fresh_rounds = 9;
    // A confidence interval needs this many samples.
    size_t samples_of_an_interval = 6;
    // To get those, or its minimum of rounds, a stage may overrun the race's time by the overtime factor,
    // within these limits.
    double min_overrun_s = 2;
    double max_overrun_s = 20;
  };

  // How often finalists are verified.
  struct Checks {
    // These are the numbers of a finalist's verified runs at each size, and on other inputs. Where runs are
    // not cheap, it gets one of each.
    size_t at_each_size = 3;
    size_t on_other_inputs = 2;
    // No more sizes are derived once so many of them have crashed or timed out.
    size_t max_lost_sizes = 6;
    // A racer's samples are verified until it has passed this many.
    size_t of_a_racer = 12;
    // A winner that is wrong in one run of three passes this many only once in 3,000 times.
    size_t of_a_winner = 20;
    // Once those have taken this long, and as long as the race may, this many are enough. Its trial and its
    // check have verified other runs.
    double seconds_for_a_winner = 5;
    size_t of_a_slow_winner = 6;
    // Where runs are cheap, the winner gets up to this many, for this share of the race's time. A short race
    // must not weaken the check, so that time has a minimum.
    // A winner that is wrong in one run of a hundred passes this many only once in 150 times.
    size_t of_a_cheap_winner = 500;
    double share_of_race_time = 0.5;
    double min_seconds_for_more = 0.25;
    // Such a winner passes `of_a_winner` runs in a row, unless they take longer than this.
    double seconds_for_a_streak = 1;
  };

  Batch batch;
  Trial trial;
  Throttling throttling;
  Interference interference;
  Race race;
  Checks checks;
};

inline constexpr MeasuringPolicy kMeasuringPolicy;

}  // namespace tunefarm

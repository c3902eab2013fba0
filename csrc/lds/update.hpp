// The M-step, which EM and HEM share: three regressions.
//
//   y[t] on [x[t]; 1] gives C, the mean and r
//   x[t+1] on x[t] gives A and Q
//   x[1] gives mu and S
//
// Raising r and the eigenvalues of Q and S to a floor is the exact maximum under that constraint.
// The state basis is left alone, so the constraint stays the same and the objective cannot fall.
//
// With gaps, each channel is regressed over the frames that have it.
#pragma once

#include "lds/statistics.hpp"

namespace dtcore {

struct UpdateRules {
  double floor;
  // If given, the floor of channel j's own noise is floor * units[j].
  const double* units = nullptr;
  // For recordings, the transition is regressed with an intercept, which then moves into the mean.
  // Plain EM barely moves the mean, because the smoothed states absorb any error in it.
  bool series = false;
  // mu and S stay as they are unless there are this many sequences for each state. A few first
  // frames say nothing about how the next recording will start.
  double starts_per_state = 0;
  bool keep_transition = false;  // whether A stays as it is
};

// The models that maximise the statistics of `collect`. Parameters that those say nothing about
// keep their values. Data of 32 bits or fewer is summed in float32 where that is accurate enough.
std::vector<Texture> update(const TextureStack& models, const Sequences& Y, const double* weights,
                            const Sources* sources, const UpdateRules& rules,
                            const Workers& workers);

// Extrapolates from `now` by `momentum` times its change since `before`. Variances change by
// ratios, so they stay positive.
Texture extrapolate(Texture now, const Texture& before, double momentum, const UpdateRules& rules);

}  // namespace dtcore

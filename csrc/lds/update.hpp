// The M-step, which EM and HEM share: three regressions.
//
//   y[t] on [x[t]; 1] gives C, the mean and r
//   x[t+1] on x[t] gives A and Q
//   x[1] gives mu and S
//
// Raising r and the eigenvalues of Q and S to a floor is the exact maximum under that constraint.
// The state basis is left alone, so the constraint stays the same and the objective cannot fall.
#pragma once

#include "lds/statistics.hpp"

namespace dtcore {

// The models that maximise the statistics of `collect`. Parameters that those say nothing about
// keep their values. Data of 32 bits or fewer is summed in float32 where that is accurate enough.
std::vector<Texture> update(const TextureStack& models, const Sequences& Y, const double* weights,
                            const Sources* sources, double floor, const Workers& workers);

// Extrapolates from `now` by `momentum` times its change since `before`. Variances change by
// ratios, so they stay positive.
Texture extrapolate(Texture now, const Texture& before, double momentum, double floor);

}  // namespace dtcore

// The M-step, which EM and HEM share: three regressions.
//
//   y[t] on [x[t]; 1] gives C, the mean and r      x[t+1] on x[t] gives A and Q      x[1] gives mu
//   and S
//
// Raising r and the eigenvalues of Q and S to a floor is the exact maximum under that constraint.
// The state basis is left alone, so the constraint stays the same and the objective cannot fall.
#pragma once

#include "lds/statistics.hpp"

namespace dtcore {

// Parameters that the statistics say nothing about keep their values.
Texture maximise(Texture model, const Statistics& sums, double floor);

}  // namespace dtcore

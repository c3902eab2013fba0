// HEM's expected log-likelihood of a model under a source b. It is the log-likelihood of b's mean
// video, less a penalty for b's spread about that video. With the letters of sensitivity.hpp, and
// <X, Y> the sum of elementwise products:
//
//   total     = sum_t <C_b' C_b, P[t]> + m r_b
//   explained = sum_t <H[t] (2 W[t] - M), M P[t]> + <H[t], R>
//   penalty   = (total / r - explained) / 2
//
// The sources lie in the SIMD lanes. The last line cancels when r is tiny, so all is in float64.
#pragma once

#include "lds/statistics.hpp"

namespace dtcore {

// Subtracts the penalty from each entry of scores (sources, models) that is not -infinity.
void subtract_spread(const TextureStack& models, const Sources& sources, const Workers& workers,
                     double* scores);

}  // namespace dtcore

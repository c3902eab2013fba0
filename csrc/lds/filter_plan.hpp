// The part of the Kalman filter that does not depend on the data.
//
// Write C = U B, with orthonormal U of q = min(m, n) columns. Only z = U'(y - mean) says anything
// about the state; the rest of the frame adds |y - mean - U z|^2 / r to the quadratic term. With x
// the predicted state, a step of the filter is
//
//   e = z - B x        quadratic term += |W[t] e|^2        x <- A (x + K[t] e)
//
// W and K come from a square-root recursion. With L L' the predicted covariance, an orthogonal
// transformation of the columns takes
//
//   [ sqrt(r) 1   B L ]        [ W^-1     0  ]
//   [     0        L  ]   to   [ K W^-1   Lf ]
//
// where Lf Lf' is the filtered covariance, and another takes [sqrt(Q), A Lf] to the next [L, 0].
// Nothing is m by m, and A, Q and S are never inverted. A plan serves every shorter length, and
// stops growing once the covariance has settled.
#pragma once

#include <algorithm>
#include <vector>

#include "lds/texture.hpp"

namespace dtcore {

struct FilterPlan {
  struct Step {
    Matrix Wt, K;  // Wt = W'
  };

  FilterPlan() = default;
  // If `covariances` is given, it receives the filtered covariances, (frames, n, n).
  FilterPlan(Texture model, Index frames, double* covariances = nullptr);

  const Step& step(Index t) const { return steps[std::min<Index>(t, steps.size() - 1)]; }

  // The log-density of a sequence of this length, were its quadratic term zero.
  double log_normalizer(Index length) const {
    const Index known = std::min<Index>(length, steps.size());
    return log_normalizers[known] + (length - known) * steady_log_normalizer;
  }

  Matrix Ut, minus_B, A;
  Column gains;  // by which a panel must be whitened first, if there are any
  Column mu, mean;
  double r = 0, steady_log_normalizer = 0;
  std::vector<Step> steps;
  std::vector<double> log_normalizers{0};
};

}  // namespace dtcore

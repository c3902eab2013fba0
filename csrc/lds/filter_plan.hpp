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

// The filter's matrices in the kernel's precision, column-major.
template <class T>
struct FilterGains {
  std::vector<T> Ut;       // (q, m)
  std::vector<T> minus_B;  // (q, n), upper triangular
  std::vector<T> A, mu;
  std::vector<T> steps;  // for each step: W (q, q), lower triangular, then K (n, q)
};

struct FilterPlan {
  FilterPlan() = default;
  // If `covariances` is given, it receives the filtered covariances, (frames, n, n).
  FilterPlan(const Texture& model, Index frames, double* covariances = nullptr);

  template <class T>
  const FilterGains<T>& gains() const {
    if constexpr (std::is_same_v<T, float>) {
      return single;
    } else {
      return full;
    }
  }

  template <class T>
  const T* step(Index t) const {
    return gains<T>().steps.data() + std::min(t, planned() - 1) * q * (q + n);
  }

  // The log-density of a sequence of this length, were its quadratic term zero.
  double log_peak(Index length) const {
    const Index known = std::min(length, planned());
    return log_peaks[known] + (length - known) * steady_log_peak;
  }

  Index planned() const { return log_peaks.size() - 1; }

  Index n, m, q;
  double r, steady_log_peak;
  Column mean, state_energy;  // state_energy: |column j of C|^2
  std::vector<double> log_peaks{0};
  FilterGains<double> full;
  FilterGains<float> single;
};

}  // namespace dtcore

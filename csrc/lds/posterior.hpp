// Bayes' rule over the components of a mixture.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "support/simd.hpp"

namespace dtcore {

// With joint[k] = log weights[k] + sharpness[i] * scores[i, k], writes for each of N rows the
// softmax of joint, the log of its sum of exponentials, and its largest entry's index.
// Shares below 1e-9 of the largest become zero: each positive one costs a run of the smoother.
inline void posterior(Index N, Index K, const double* scores, const double* weights,
                      const double* sharpness, double* shares, double* totals,
                      std::int64_t* labels) {
  constexpr double kLeastShare = 1e-9, kBelowRounding = -40;
  std::vector<double> prior(K);
  std::transform(weights, weights + K, prior.begin(), [](double w) { return std::log(w); });
  for (Index i = 0; i < N; ++i, scores += K, shares += K) {
    for (Index k = 0; k < K; ++k) shares[k] = prior[k] + sharpness[i] * scores[k];
    labels[i] = std::max_element(shares, shares + K) - shares;
    const double top = shares[labels[i]];
    double sum = 0;
    for (Index k = 0; k < K; ++k) {
      const double gap = shares[k] - top;
      sum += shares[k] = k == labels[i] ? 1 : gap < kBelowRounding ? 0 : std::exp(gap);
    }
    totals[i] = sum == 1 ? top : top + std::log(sum);
    const double scale = 1 / sum;
    for (Index k = 0; k < K; ++k) shares[k] = shares[k] < kLeastShare ? 0 : shares[k] * scale;
  }
}

}  // namespace dtcore

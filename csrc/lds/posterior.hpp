// Bayes' rule over the components of a mixture.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "support/simd.hpp"

namespace dtcore {

// With joint[k] = log weights[k] + inverse_temperature[i] * scores[i, k], writes for each of N rows
// the softmax of joint (the responsibilities), its log-sum-exp, and its largest entry's index.
// Responsibilities below 1e-9 of the largest are set to zero, because each positive one costs the
// M-step a run of the smoother.
inline void posterior(Index N, Index K, const double* scores, const double* weights,
                      const double* inverse_temperature, double* responsibilities, double* log_sums,
                      std::int64_t* labels) {
  constexpr double kLeastResponsibility = 1e-9, kBelowRounding = -40;
  std::vector<double> prior(K);
  std::transform(weights, weights + K, prior.begin(), [](double w) { return std::log(w); });
  for (Index i = 0; i < N; ++i, scores += K) {
    double* row = responsibilities + i * K;
    for (Index k = 0; k < K; ++k) row[k] = prior[k] + inverse_temperature[i] * scores[k];
    labels[i] = std::max_element(row, row + K) - row;
    const double top = row[labels[i]];
    double sum = 0;
    for (Index k = 0; k < K; ++k) {
      const double gap = row[k] - top;
      sum += row[k] = k == labels[i] ? 1 : gap < kBelowRounding ? 0 : std::exp(gap);
    }
    log_sums[i] = sum == 1 ? top : top + std::log(sum);
    const double scale = 1 / sum;
    for (Index k = 0; k < K; ++k) row[k] = row[k] < kLeastResponsibility ? 0 : row[k] * scale;
  }
}

}  // namespace dtcore

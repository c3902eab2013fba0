#include "lds/posterior.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace dtcore {

void posterior(Index N, Index K, const double* scores, const double* weights,
               const double* inverse_temperature, const Workers& workers, double* responsibilities,
               double* log_sums, std::int64_t* labels) {
  constexpr double kLeastResponsibility = 1e-9;
  constexpr Index kRowsPerTask = 512;
  std::vector<double> prior(K);
  std::transform(weights, weights + K, prior.begin(), [](double w) { return std::log(w); });
  parallel_for(workers.sized_for(100.0 * N * K), ceil_div(N, kRowsPerTask), [&](Index task, int) {
    // Few components are near the best. They are listed without branches, which would be
    // mispredicted, and only they get an exponential.
    std::vector<double> joint(K);
    std::vector<Index> rivals(K);
    for (Index i = task * kRowsPerTask; i < std::min(N, (task + 1) * kRowsPerTask); ++i) {
      for (Index k = 0; k < K; ++k)
        joint[k] = prior[k] + inverse_temperature[i] * scores[i * K + k];
      double top = joint[0];
      for (Index k = 1; k < K; ++k) top = std::max(top, joint[k]);
      Index best = 0, n_rivals = 0;
      for (Index k = K - 1; k >= 0; --k) best = joint[k] == top ? k : best;
      for (Index k = 0; k < K; ++k) {
        rivals[n_rivals] = k;
        n_rivals += (k != best) & !(joint[k] - top < -kNegligibleGap);
      }
      double *row = responsibilities + i * K, sum = 1;
      std::fill_n(row, K, 0.0);
      for (Index j = 0; j < n_rivals; ++j) sum += row[rivals[j]] = std::exp(joint[rivals[j]] - top);
      const double scale = row[best] = 1 / sum;
      for (Index j = 0; j < n_rivals; ++j) {
        double& odds = row[rivals[j]];
        odds = odds < kLeastResponsibility ? 0 : odds * scale;
      }
      log_sums[i] = sum == 1 ? top : top + std::log(sum);
      labels[i] = best;
    }
  });
}

}  // namespace dtcore

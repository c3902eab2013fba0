// Bayes' rule over the components of a mixture.
#pragma once

#include <cstdint>

#include "support/parallel.hpp"

namespace dtcore {

// A component this many nats below an item's best changes no digit of that item's posterior.
constexpr double kNegligibleGap = 40;

// With joint[k] = log weights[k] + inverse_temperature[i] * scores[i, k], writes for each of N rows
// the softmax of joint (the responsibilities), its log-sum-exp, and its largest entry's index.
// Responsibilities below 1e-9 of the largest are set to zero, because each positive one costs the
// M-step a run of the smoother.
void posterior(Index N, Index K, const double* scores, const double* weights,
               const double* inverse_temperature, const Workers& workers, double* responsibilities,
               double* log_sums, std::int64_t* labels);

}  // namespace dtcore

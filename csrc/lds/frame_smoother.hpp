// The Kalman smoother for sequences with gaps.
//
// It is the recursion of smoother_plan.hpp and smoother.hpp, with each frame's own K[t] and b[t]
// from frame_model.hpp. The backward pass leaves E, F and E a in the arrays that the forward pass
// then overwrites with the moments, so it needs no memory beside its results.
#pragma once

#include "lds/statistics.hpp"

namespace dtcore {

// The smoothed moments of a sequence of T frames, row-major, with p = padded_size(n) states: means
// (T, p), covariances (T, p, p), and cross (T, p, p) = cov(x[t], x[t-1]), which is zero at first.
struct Moments {
  double *means, *covariances, *cross;
};

void smooth_frames(const Texture& model, const Sequences& Y, Index i, Moments out);

// Adds the statistics of `count` sequences, each with its weight.
void add_frames(const Texture& model, const Sequences& Y, const Index* members,
                const double* weights, Index count, Statistics& sums);

}  // namespace dtcore

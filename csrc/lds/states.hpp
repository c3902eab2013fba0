// Values and state estimates for every frame. Each function writes its sequences one after
// another, a row to a frame.
#pragma once

#include "lds/filter_plan.hpp"
#include "lds/frame_smoother.hpp"
#include "lds/sequences.hpp"
#include "lds/smoother_plan.hpp"
#include "support/parallel.hpp"

namespace dtcore {

// The values as the kernels see them, (frames, m).
template <class T>
void read_values(const Sequences& Y, const Workers& workers, T* out);

// (frames, n)
void filtered_means(const FilterPlan& plan, const Sequences& Y, const Workers& workers,
                    double* out);
void smoothed_means(const SmootherPlan& plan, const Sequences& Y, const Workers& workers,
                    double* out);

// These two take gaps, and so give each frame of each sequence a covariance of its own. The filter
// also gives each frame's log-density, and only that if `means` is null.
void filter_by_frame(const Texture& model, const Sequences& Y, const Workers& workers,
                     double* scores, double* means, double* covariances);
void smooth_by_frame(const Texture& model, const Sequences& Y, const Workers& workers, Moments out);

// For one length: H (length, n, n), and cross (length - 1, n, n) = cov(x[t+1], x[t]), row-major.
void smoothed_covariances(const SmootherPlan& plan, Index length, double* H, double* cross);

}  // namespace dtcore

// Sorting a clip's patches into a few groups that move alike: a quick start for their mixture.
//
// Each group is a vector autoregression, y[t+1] = A y[t] + noise of covariance Q. With z for two
// consecutive frames, a patch's log-likelihood depends only on the mean of its z z', and linearly:
//
//   -(T - 1) / 2 * (log det Q + trace([-A I]' Q^-1 [-A I] mean(z z')))
//
// So those moments are taken once. Each round then fits every group to the sum of its members'
// moments, and moves every patch to its likeliest group, at a cost that does not depend on T.
#pragma once

#include "support/matrix.hpp"

namespace dtcore {

struct GroupingRule {
  Index n_groups, n_rounds;
  Index least_members;  // no patch leaves a group of this size
  double floor;         // added to the variance of each value
};

struct Groups {
  Column sizes;
  std::vector<Matrix> moments;  // each group's mean z z', (2 m, 2 m)
};

// `patches` is (count, length, m), of mean zero, with a length of 2 or more and a patch for each
// group.
Groups group_patches(const float* patches, Index count, Index length, Index m,
                     const GroupingRule& rule);

}  // namespace dtcore

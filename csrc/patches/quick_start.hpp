// A mixture of small patches without EM's search: they are grouped, each group is regressed, and a
// few steps of EM follow. It is one call, so that many clips can be learned side by side.
#pragma once

#include "lds/training_set.hpp"
#include "patches/groups.hpp"

namespace dtcore {

struct QuickRule {
  GroupingRule grouping;
  Index n_states, n_steps;
  double tolerance, max_momentum;  // of those steps
};

// `patches` is as for `group_patches`, and a frame must have more values than there are states.
// The textures have no mean, and no variance below the grouping's floor.
Mixture quick_mixture(const float* patches, Index count, Index length, Index m,
                      const QuickRule& rule);

}  // namespace dtcore

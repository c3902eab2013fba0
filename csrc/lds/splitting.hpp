// Growing a mixture by splitting components, and pruning it.
//
// Every component is split on trial, and EM is run on each pair alone, which costs two scores an
// item however large the mixture is. Only splits that gain a set fraction of the best gain are
// kept. Splitting all of them, as the paper does, spends components on groups that need none.
#pragma once

#include "lds/em_state.hpp"

namespace dtcore {

struct SplitRules {
  Index max_new;    // the most components to add; at least one is
  double min_gain;  // as a fraction of the best split's gain
  Index trial_steps;
  double max_momentum;
};

Mixture split(const TrainingSet& data, const EMState& parent, const SplitRules& rules);

// Removes the `count` components whose loss costs the objective least, and then takes an M-step.
Mixture prune(const TrainingSet& data, const EMState& state, Index count);

}  // namespace dtcore

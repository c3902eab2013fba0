// The solver that EM and HEM share: it grows a mixture by splitting, and iterates.
//
// It is all here, and not in Python, because a small fit takes a few milliseconds. Many of them can
// run side by side only if each is one call that does not hold the GIL.
#pragma once

#include "lds/focus.hpp"

namespace dtcore {

// dtcore/lds/em_settings.py holds the values of these constants, and describes them.
struct SolverSettings {
  double max_momentum, min_split_gain, min_oversplit_gain, candidate_gap, resting_drift,
      pruned_at_once;
  Index items_per_component, split_trial_steps, oversplit_from, refining_steps;
  Index partial_passes_from, max_partial_passes, n_candidates, max_restarts, patience;
  FocusSettings focus;
};

struct Solution {
  EMState state;
  std::vector<double> history;  // the objective at each full pass since the last restart
  bool converged;
};

// Fits mixtures to one training set.
struct Solver {
  // A good start with K components, found on samples.
  Mixture initialize(Mixture model, Index K) const;

  // Iterates on every item. It ends on an E-step, so the labels match the model.
  Solution converge(Mixture model) const;

  // Iterates until one step rises by less than `tol`, with none of the devices of `converge`.
  Solution climb(Mixture model) const;

  TrainingSet data;
  SolverSettings settings;
  Index max_iter;
  double tol;  // in nats per value
  Exponentials exponentials;
  std::function<void()> advance;  // called once an iteration; it throws to cancel the work

 private:
  Mixture grow(Mixture model, Index K, double min_gain, Index kept) const;
  Index round(EMState& state, std::optional<Focus>& focus, Index max_steps) const;
  bool levelled(const std::vector<double>& history) const;
};

}  // namespace dtcore

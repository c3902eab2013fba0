// Where the work of an EM iteration is worth doing.
//
// Late in a fit, a few components still move and the others have nearly stopped. A component's
// drift is the mean size of the change in its own items' scores, in nats per value, over the last
// step that it took. One that hardly drifts can rest. And a component can win an item only if it
// was behind by no more than a few times its drift, so it is scored for those items alone.
//
// These are guesses, but they are safe: a step that moves fewer components, or scores fewer pairs,
// still cannot lower the objective, as long as it scores every pair that has a responsibility.
#pragma once

#include "lds/em_state.hpp"

namespace dtcore {

// dtcore/lds/em_settings.py describes these.
struct FocusSettings {
  double first_drift, reach, catch_up;
};

class Focus {
 public:
  // `posterior` has a score for every pair.
  Focus(const Sequences& Y, const EStep& posterior, const FocusSettings& settings);

  // The pairs that the next step should score.
  PairMask wanted(const Sequences& Y, const EStep& posterior) const;

  bool any_moves(double least_drift) const { return drift_.maxCoeff() >= least_drift; }

  // Takes a step in which the components that drift less than `least_drift` rest.
  void step(const TrainingSet& data, EMState& state, double least_drift);

  // Follows the items into another order.
  void reorder(const Indices& order) { expected_ = Table(expected_(order, Eigen::all)); }

 private:
  using Table = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using PerComponent = Eigen::Array<float, 1, Eigen::Dynamic>;

  void record(const Sequences& Y, const RowMatrix& scores, const PerComponent& rise);

  FocusSettings settings_;
  PerComponent drift_;
  // (N, K), each pair's last score per value. It rises while the pair is left out and the component
  // moves, so that even a distant pair is looked at again in the end.
  Table expected_;
};

}  // namespace dtcore

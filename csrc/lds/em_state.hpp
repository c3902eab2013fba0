// One iteration of EM or HEM, with momentum.
//
// Plain EM rotates C towards its best subspace as slowly as a power iteration does. So each step
// extrapolates past the M-step's result, along the change since the previous M-step. If that lowers
// the objective, the plain result is taken instead, so the objective still cannot fall.
#pragma once

#include "lds/training_set.hpp"

namespace dtcore {

// The current parameters with their E-step, and the history that momentum needs.
class EMState {
 public:
  EMState(const TrainingSet& data, Mixture start, double max_momentum,
          const PairMask* wanted = nullptr)
      : model(std::move(start)),
        posterior(data.e_step(model, wanted)),
        max_momentum_(max_momentum) {}

  // An M-step and an E-step. `wanted` must hold every pair with a responsibility.
  // With it, some components, in rising order, may be `resting`: they keep their parameters and
  // their scores. Those must not be bounds, so that is not for HEM.
  void step(const TrainingSet& data, const PairMask* wanted = nullptr, const Indices& resting = {});

  // The rise from an earlier objective, less the part that is due to momentum.
  double gain(double earlier) const {
    return (posterior.objective - earlier) * (1 - momentum(std::max(momentum_steps_ - 1, 0)));
  }

  Mixture model;
  EStep posterior;

 private:
  double momentum(int steps) const { return std::min(steps / (steps + 1.0), max_momentum_); }

  double max_momentum_;
  std::vector<Texture> last_m_step_;  // its result before extrapolation
  int momentum_steps_ = 0;            // since momentum last failed
};

}  // namespace dtcore

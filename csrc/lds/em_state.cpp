#include "lds/em_state.hpp"

namespace dtcore {

void EMState::step(const TrainingSet& data, const PairMask* wanted) {
  Mixture plain = data.m_step(model, posterior.responsibilities);
  const double before = posterior.objective;
  posterior = {};  // so that two tables of scores are never held at once
  if (!last_m_step_.empty()) {
    const Index K = plain.size(), n = plain.components[0].n();
    parallel_for(data.workers.sized_for(200.0 * K * n * n * n), K, [&](Index k, int) {
      model.components[k] =
          extrapolate(plain.components[k], last_m_step_[k], momentum(momentum_steps_), data.rules);
    });
    model.weights = plain.weights;
    if (EStep ahead = data.e_step(model, wanted); ahead.objective > before) {
      posterior = std::move(ahead);
      last_m_step_ = std::move(plain.components);
      ++momentum_steps_;
      return;
    }
  }
  model.components = plain.components;  // into the memory that they already have
  model.weights = plain.weights;
  last_m_step_ = std::move(plain.components);
  posterior = data.e_step(model, wanted);
  momentum_steps_ = 1;
}

}  // namespace dtcore

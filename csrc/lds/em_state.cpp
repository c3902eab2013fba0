#include "lds/em_state.hpp"

namespace dtcore {

void EMState::step(const TrainingSet& data, const PairMask* wanted, const Indices& resting) {
  Indices moving;
  for (Index k = 0; k < model.size(); ++k) {
    if (!std::binary_search(resting.begin(), resting.end(), k)) moving.push_back(k);
  }
  Mixture plain = data.m_step(model, posterior.responsibilities, resting);
  const double before = posterior.objective;
  const auto e_step = [&] {
    RowMatrix scores = resting.empty() ? RowMatrix() : std::move(posterior.scores);
    posterior = {};  // so that two E-steps are never held at once
    if (resting.empty()) return data.e_step(model, wanted);
    const PairMask pairs = (*wanted)(Eigen::all, moving);
    const Mixture moved = model.take(moving);
    scores(Eigen::all, moving) = data.scores(TextureStack::of(moved.components), &pairs);
    return data.posterior(std::move(scores), model.weights);
  };
  model.weights = plain.weights;
  if (!last_m_step_.empty()) {
    const Index count = moving.size(), n = plain.components[0].n();
    parallel_for(data.workers.sized_for(200.0 * count * n * n * n), count, [&](Index j, int) {
      const Index k = moving[j];
      model.components[k] =
          extrapolate(plain.components[k], last_m_step_[k], momentum(momentum_steps_), data.rules);
    });
    posterior = e_step();
    if (posterior.objective > before) {
      for (Index k : moving) last_m_step_[k] = std::move(plain.components[k]);
      ++momentum_steps_;
      return;
    }
  }
  model.components = plain.components;  // into the memory that they already have
  last_m_step_ = std::move(plain.components);
  posterior = e_step();
  momentum_steps_ = 1;
}

}  // namespace dtcore

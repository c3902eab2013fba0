#include "lds/splitting.hpp"

namespace dtcore {
namespace {

// Responsibilities for `twins`, which holds each component twice, that cut its items into equal
// halves. The items are sorted by their `labels`. The twins are perturbed by scaling the dominant
// column of C by 1.01 and by 0.99, and the items are ranked by which of the two they prefer.
RowMatrix halves(const TrainingSet& data, std::vector<Texture> twins, const Indices& labels,
                 const PairMask& wanted) {
  for (std::size_t k = 0; k < twins.size(); ++k) {
    Texture& twin = twins[k];
    const Column seen = mul(twin.C.cwiseAbs2().transpose(), twin.variances().cwiseInverse());
    Index dominant;
    (twin.S + twin.Q).diagonal().cwiseProduct(seen).maxCoeff(&dominant);
    twin.C.col(dominant) *= k % 2 ? 0.99 : 1.01;
  }
  const RowMatrix scores = data.scores(TextureStack::of(twins), &wanted);
  RowMatrix responsibilities = RowMatrix::Zero(data.size(), twins.size());
  std::vector<std::pair<double, Index>> ranked;
  for (Index i = 0; i < data.size(); ++i) {
    const Index first = 2 * labels[i];
    ranked.emplace_back(scores(i, first + 1) - scores(i, first), i);
    if (i + 1 < data.size() && labels[i + 1] == labels[i]) continue;
    const auto middle = ranked.begin() + (ranked.size() + 1) / 2;
    std::nth_element(ranked.begin(), middle, ranked.end());
    for (auto item = ranked.begin(); item < ranked.end(); ++item) {
      responsibilities(item->second, first + (item >= middle)) = 1;
    }
    ranked.clear();
  }
  return responsibilities;
}

}  // namespace

Mixture split(const TrainingSet& unsorted, const EMState& parent, const SplitRules& rules) {
  const Mixture& model = parent.model;
  const Index N = unsorted.size(), K = model.size();
  Indices labels(parent.posterior.labels.begin(), parent.posterior.labels.end()), parents(2 * K);
  const Indices order = sorted_indices(N, [&](Index a, Index b) { return labels[a] < labels[b]; });
  const TrainingSet data = unsorted.take(order);
  PairMask wanted = PairMask::Zero(N, 2 * K);
  for (Index i = 0; i < N; ++i) {
    labels[i] = parent.posterior.labels[order[i]];
    wanted(i, 2 * labels[i]) = wanted(i, 2 * labels[i] + 1) = true;
  }
  for (Index k = 0; k < 2 * K; ++k) parents[k] = k / 2;

  const Mixture twins = model.take(parents);
  EMState trial(data, data.m_step(twins, halves(data, twins.components, labels, wanted)),
                rules.max_momentum, &wanted);
  for (Index step = 1; step < rules.trial_steps; ++step) trial.step(data, &wanted);

  const Column pair_weights = trial.model.weights.reshaped(2, K).colwise().sum();
  const Column log_weights = pair_weights.array().log(), counts = data.effective_counts();
  Column gains = Column::Zero(K);
  for (Index i = 0; i < N; ++i) {
    const Index k = labels[i];
    gains[k] += trial.posterior.objective_terms[i] - data.sample_weights[i] * log_weights[k] -
                parent.posterior.scores(order[i], k) * counts[i];
  }
  const Column sizes = trial.posterior.responsibilities.colwise().sum();
  for (Index k = 0; k < 2 * K; ++k) {
    if (sizes[k] < 0.5) gains[k / 2] = -kInfinity;
  }

  const Indices ranked = sorted_indices(K, [&](Index a, Index b) {
    return std::pair(gains[a], model.weights[a]) > std::pair(gains[b], model.weights[b]);
  });
  const double best = gains[ranked[0]], enough = best > 0 ? rules.min_gain * best : -kInfinity;
  const Index added = std::clamp<Index>((gains.array() > enough).count(), 1, rules.max_new);
  std::vector<bool> chosen(K);
  for (Index j = 0; j < added; ++j) chosen[ranked[j]] = true;

  Mixture grown{{}, Column(K + added)};
  const auto add = [&](const Texture& component, double weight) {
    grown.weights[grown.size()] = weight;
    grown.components.push_back(component);
  };
  for (Index k = 0; k < K; ++k) {
    if (!chosen[k]) add(model.components[k], model.weights[k]);
  }
  for (Index k = 0; k < 2 * K; ++k) {
    if (!chosen[k / 2]) continue;
    add(trial.model.components[k],
        model.weights[k / 2] / pair_weights[k / 2] * trial.model.weights[k]);
  }
  return grown;
}

Mixture prune(const TrainingSet& data, const EMState& state, Index count) {
  const RowMatrix& scores = state.posterior.scores;
  const Column prior = state.model.weights.array().log();
  Indices kept(state.model.size());
  for (std::size_t k = 0; k < kept.size(); ++k) kept[k] = k;
  for (; count > 0; --count) {
    std::vector<double> losses(kept.size());  // were each item to go to its second best
    for (Index i = 0; i < data.size(); ++i) {
      double first = -kInfinity, second = -kInfinity;
      Index best = 0;
      for (std::size_t j = 0; j < kept.size(); ++j) {
        const double joint = scores(i, kept[j]) * data.inverse_temperature[i] + prior[kept[j]];
        best = joint > first ? j : best;
        second = std::max(second, std::min(first, joint));
        first = std::max(first, joint);
      }
      losses[best] += data.sample_weights[i] * (first - second);
    }
    kept.erase(kept.begin() + (std::min_element(losses.begin(), losses.end()) - losses.begin()));
  }
  const Mixture pruned = state.model.take(kept);
  return data.m_step(pruned,
                     data.posterior(scores(Eigen::all, kept), pruned.weights).responsibilities);
}

}  // namespace dtcore

#include "lds/solver.hpp"

#include "lds/posterior.hpp"
#include "lds/splitting.hpp"

namespace dtcore {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEmpty = 1e-3;  // a component with fewer items than this is restarted

// Each item's best `count` components, in falling order of their index. Its own label stands in for
// any that is more than `gap` nats per value below the best.
using Candidates = Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
Candidates candidates(const Sequences& Y, const EStep& posterior, Index count, double gap) {
  Candidates all(Y.count, count);
  Indices near;
  for (Index i = 0; i < Y.count; ++i) {
    const auto scores = posterior.scores.row(i);
    const double least = scores.maxCoeff() - gap * Y.m * Y.lengths[i];
    near.clear();
    for (Index k = 0; k < scores.size(); ++k) {
      if (scores[k] >= least) near.push_back(k);
    }
    if (Index(near.size()) > count) {
      std::nth_element(near.begin(), near.begin() + count, near.end(),
                       [&](Index a, Index b) { return scores[a] > scores[b]; });
    }
    near.resize(count, posterior.labels[i]);
    std::sort(near.rbegin(), near.rend());
    std::copy(near.begin(), near.end(), &all(i, 0));
  }
  return all;
}

}  // namespace

// What a split gains at first is a poor guide to what it gains at convergence. So a large mixture
// is split beyond K, refined, and then pruned to the components that matter most.
Mixture Solver::initialize(Mixture model, Index K) const {
  const Index extra = std::min((K - model.size() + 1) / 2, data.size() / 2 - K);
  if (extra < 2 || K < settings.oversplit_from) {
    return grow(std::move(model), K, settings.min_split_gain, K);
  }
  Solver coarse = *this;
  coarse.data = data.sample(2 * settings.items_per_component * K, exponentials);
  coarse.max_iter = settings.refining_steps;
  coarse.tol = 2 * tol;
  EMState state =
      coarse.converge(grow(std::move(model), K + extra, settings.min_oversplit_gain, K)).state;
  for (;;) {
    const Index count =
        std::min(state.model.size() - K, std::max<Index>(settings.pruned_at_once * K, 1));
    model = prune(coarse.data, state, count);
    if (model.size() == K) return model;
    state = EMState(coarse.data, std::move(model), settings.max_momentum);
    advance();
  }
}

// Splits until there are K components, of which pruning will later leave `kept`.
Mixture Solver::grow(Mixture model, Index K, double min_gain, Index kept) const {
  for (Index count; (count = model.size()) < K; advance()) {
    const Index size = settings.items_per_component * std::max<Index>(std::min(2 * count, kept), 4);
    const TrainingSet sample = data.sample(size, exponentials);
    EMState state(sample, std::move(model), settings.max_momentum);
    state.step(sample);
    model = split(sample, state,
                  {K - count, min_gain, settings.split_trial_steps, settings.max_momentum});
  }
  return model;
}

Solution Solver::converge(Mixture model) const {
  const Index K = model.size();
  EMState state(data, std::move(model), settings.max_momentum);
  std::vector<double> history{state.posterior.objective};
  bool converged = false;
  for (Index steps = 0, restarts = 0; steps < max_iter && !converged; ++steps) {
    Column sizes = Column::Zero(K);
    for (const auto& row : state.posterior.responsibilities.rowwise()) sizes += row;
    if (sizes.minCoeff() < kEmpty && restarts++ < settings.max_restarts) {
      Indices used;
      for (Index k = 0; k < K; ++k) {
        if (sizes[k] >= kEmpty) used.push_back(k);
      }
      model = grow(state.model.take(used), K, settings.min_split_gain, K);
      model.weights /= model.weights.sum();
      state = EMState(data, std::move(model), settings.max_momentum);
      history = {state.posterior.objective};
    }
    const Index taken = round(state, max_iter - steps - 1);
    steps += taken;
    // After partial passes the rise is that of two or more iterations, so it is halved.
    const double before = history.back();
    history.push_back(state.posterior.objective);
    const double gain = taken ? (history.back() - before) / 2 : state.gain(before);
    converged = tol > 0 && (data.rules.series ? levelled(history) : gain < tol);
  }
  // The components that had fallen far behind are scored once more, in case one has caught up.
  EStep& posterior = state.posterior;
  if (const PairMask left_out = posterior.scores.array() == -kInfinity; left_out.any()) {
    RowMatrix scores = data.scores(TextureStack::of(state.model.components), &left_out);
    posterior = data.posterior(scores.cwiseMax(posterior.scores), state.model.weights);
    history.back() = posterior.objective;
  }
  return {std::move(state), history, converged};
}

Solution Solver::climb(Mixture model) const {
  EMState state(data, std::move(model), settings.max_momentum);
  std::vector<double> history{state.posterior.objective};
  bool converged = false;
  for (Index step = 0; step < max_iter && !converged; ++step) {
    state.step(data);
    advance();
    converged = state.posterior.objective - history.back() < tol;
    history.push_back(state.posterior.objective);
  }
  return {std::move(state), history, converged};
}

// Whether the gains have stayed below `tol`, and are not growing, as they do off a saddle.
bool Solver::levelled(const std::vector<double>& history) const {
  const Index last = history.size() - 1, first = last - settings.patience + 1;
  if (first < 1) return false;
  const auto gain = [&](Index step) { return history[step] - history[step - 1]; };
  for (Index step = first; step <= last; ++step) {
    if (gain(step) >= tol) return false;
  }
  return gain(last) <= std::max(gain(first), 1e-3 * tol);
}

// Takes up to `max_steps` partial passes, which score each item under its best components alone,
// and then a full one. Returns the number of the former. Their objective is a lower bound on the
// full one, which therefore still cannot fall.
Index Solver::round(EMState& state, Index max_steps) const {
  max_steps = std::min(max_steps, settings.max_partial_passes);
  if (state.model.size() < settings.partial_passes_from || max_steps == 0) {
    state.step(data);
    advance();
    return 0;
  }
  EStep& posterior = state.posterior;
  const Index count = settings.n_candidates;
  const Candidates best = candidates(data.Y, posterior, count, settings.candidate_gap);
  // Items with the same candidates are made adjacent, so that they fill the same SIMD panels.
  const Indices order = sorted_indices(data.size(), [&](Index a, Index b) {
    if (posterior.labels[a] != posterior.labels[b])
      return posterior.labels[a] < posterior.labels[b];
    const Index *first = &best(a, 0), *second = &best(b, 0);
    return std::lexicographical_compare(first, first + count, second, second + count);
  });
  const TrainingSet sorted = data.take(order);
  posterior = posterior.take(order);
  PairMask wanted = posterior.responsibilities.array() > 0, rivals(wanted.rows(), wanted.cols());
  for (Index i = 0; i < data.size(); ++i) {
    for (Index k : best.row(order[i])) wanted(i, k) = true;
    const auto scores = posterior.scores.row(i).array();
    const double gap = settings.rival_gap * data.Y.m * sorted.Y.lengths[i] + kNegligibleGap;
    rivals.row(i) = wanted.row(i) || scores >= scores.maxCoeff() - gap;
  }
  Index steps = 0;
  for (bool gaining = true; gaining && steps < max_steps; ++steps) {
    const double before = posterior.objective;
    state.step(sorted, &wanted);
    advance();
    gaining = state.gain(before) >= tol;
  }
  state.step(sorted, data.sources ? nullptr : &rivals);
  advance();
  Indices back(order.size());
  for (Index i = 0; i < data.size(); ++i) back[order[i]] = i;
  posterior = posterior.take(back);
  return steps;
}

}  // namespace dtcore

#include "lds/solver.hpp"

#include "lds/splitting.hpp"

namespace dtcore {
namespace {

constexpr double kEmpty = 1e-3;  // a component with fewer items than this is restarted

// The pairs that have a responsibility, and each item's best `count` components, less any that is
// more than `gap` nats per value below the best.
PairMask candidates(const Sequences& Y, const EStep& posterior, Index count, double gap) {
  PairMask pairs = posterior.responsibilities.array() > 0;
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
      near.resize(count);
    }
    for (Index k : near) pairs(i, k) = true;
  }
  return pairs;
}

// An order in which items that want the same components are adjacent, and so share SIMD panels.
Indices grouped(const EStep& posterior, const PairMask& wanted) {
  const auto& labels = posterior.labels;
  return sorted_indices(wanted.rows(), [&](Index a, Index b) {
    if (labels[a] != labels[b]) return labels[a] < labels[b];
    return std::memcmp(&wanted(a, 0), &wanted(b, 0), wanted.cols()) < 0;
  });
}

}  // namespace

// What a split gains at first is a poor guide to what it gains at convergence. So a large mixture
// is split beyond K, refined, and then pruned to the components that matter most.
Mixture Solver::initialize(Mixture model, Index K) const {
  // Half as many again as are to be added, but no more than leaves two items for each component.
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
  std::optional<Focus> focus;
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
      focus.reset();
    }
    const Index taken = round(state, focus, max_iter - steps - 1);
    steps += taken;
    // After HEM's partial passes the rise is that of two or more iterations, so it is halved. Those
    // of EM move only some of the components, and cost little.
    const double before = history.back();
    history.push_back(state.posterior.objective);
    const double gain = taken ? (history.back() - before) / (focus ? 1 : 2) : state.gain(before);
    converged = tol > 0 && (data.rules.series ? levelled(history) : gain < tol);
  }
  // The pairs that were left out are scored once more, in case one has caught up.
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

// Takes up to `max_steps` partial passes and then a full one, and returns the number of the former.
// In HEM, a partial pass scores each item under its candidates alone. In EM, `focus` picks the
// pairs of every pass, and a partial pass is one in which components may rest. Leaving pairs out
// gives a lower bound on the objective, which therefore still cannot fall.
Index Solver::round(EMState& state, std::optional<Focus>& focus, Index max_steps) const {
  max_steps = std::min(max_steps, settings.max_partial_passes);
  if (state.model.size() < settings.partial_passes_from || max_steps == 0) {
    state.step(data);
    advance();
    return 0;
  }
  EStep& posterior = state.posterior;
  if (!focus && !data.sources) focus.emplace(data.Y, posterior, settings.focus);
  PairMask wanted =
      focus ? focus->wanted(data.Y, posterior)
            : candidates(data.Y, posterior, settings.n_candidates, settings.candidate_gap);
  const auto reorder = [&](const Indices& order) {
    posterior = posterior.take(order);
    if (focus) focus->reorder(order);
  };
  const Indices order = grouped(posterior, wanted);
  const TrainingSet sorted = data.take(order);
  wanted = PairMask(wanted(order, Eigen::all));
  reorder(order);

  const double least_drift = settings.resting_drift * tol;
  Index steps = 0;
  for (bool gaining = !focus || focus->any_moves(least_drift); gaining && steps < max_steps;
       ++steps) {
    const double before = posterior.objective;
    if (focus) {
      focus->step(sorted, state, least_drift);
      gaining = posterior.objective - before >= tol && focus->any_moves(least_drift);
    } else {
      state.step(sorted, &wanted);
      gaining = state.gain(before) >= tol;
    }
    advance();
  }
  focus ? focus->step(sorted, state, 0) : state.step(sorted);
  advance();

  Indices back(order.size());
  for (Index i = 0; i < data.size(); ++i) back[order[i]] = i;
  reorder(back);
  return steps;
}

}  // namespace dtcore

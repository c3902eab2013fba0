#include "lds/focus.hpp"

namespace dtcore {
namespace {

// The M-step leaves out responsibilities below this, each of which would cost a run of the
// smoother. The objective is flat at the M-step's maximum, so it loses only about their squares.
constexpr double kLeastShare = 1e-4;
constexpr double kMargin = 10;  // in nats: a component further behind gets less than that share

double per_value(const Sequences& Y, Index i) { return 1.0 / (Y.m * Y.lengths[i]); }

}  // namespace

Focus::Focus(const Sequences& Y, const EStep& posterior, const FocusSettings& settings)
    : settings_(settings),
      drift_(PerComponent::Constant(posterior.scores.cols(), settings.first_drift)),
      expected_(Table::Zero(Y.count, drift_.size())) {
  record(Y, posterior.scores, 0 * drift_);
}

PairMask Focus::wanted(const Sequences& Y, const EStep& posterior) const {
  const Index K = drift_.size();
  const PerComponent reach = float(settings_.reach) * drift_;
  PairMask pairs = posterior.responsibilities.array() > 0;
  for (Index i = 0; i < Y.count; ++i) {
    const float least = expected_(i, posterior.labels[i]) - kMargin * per_value(Y, i);
    const float *expected = &expected_(i, 0), *gain = reach.data();
    bool* row = &pairs(i, 0);
    for (Index k = 0; k < K; ++k) row[k] |= expected[k] + gain[k] >= least;
  }
  return pairs;
}

void Focus::step(const TrainingSet& data, EMState& state, double least_drift) {
  const Index K = drift_.size();
  Indices resting;
  for (Index k = 0; k < K; ++k) {
    if (drift_[k] < least_drift) resting.push_back(k);
  }
  const PairMask pairs = wanted(data.Y, state.posterior);
  auto shares = state.posterior.responsibilities.array();
  shares = (shares < kLeastShare).select(0, shares);
  const auto labels = state.posterior.labels;
  state.step(data, &pairs, resting);

  const RowMatrix& scores = state.posterior.scores;
  PerComponent change = PerComponent::Zero(K), sizes = change;
  for (Index i = 0; i < data.size(); ++i) {
    const Index k = labels[i];
    change[k] += std::abs(scores(i, k) * per_value(data.Y, i) - expected_(i, k));
    ++sizes[k];
  }
  change /= sizes.max(1.f);
  record(data.Y, scores, float(settings_.catch_up) * change);
  for (Index k : resting) change[k] = drift_[k];
  drift_ = change;
}

// Takes the scores that there are. The other pairs of each component get its `rise`.
void Focus::record(const Sequences& Y, const RowMatrix& scores, const PerComponent& rise) {
  for (Index i = 0, K = drift_.size(); i < Y.count; ++i) {
    const double scale = per_value(Y, i), *score = &scores(i, 0);
    float* expected = &expected_(i, 0);
    for (Index k = 0; k < K; ++k) {
      const float scored = score[k] * scale, guessed = expected[k] + rise[k];
      expected[k] = score[k] > -kInfinity ? scored : guessed;
    }
  }
}

}  // namespace dtcore

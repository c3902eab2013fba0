#include "lds/training_set.hpp"

#include <stdexcept>
#include <string>

#include "lds/expectation.hpp"
#include "lds/posterior.hpp"
#include "lds/score.hpp"

namespace dtcore {
namespace {

constexpr double kLeastWeight = 1e-300;

// With fewer sources than this for each state, the likelihood's own choice of basis would save less
// than a second plan costs.
constexpr Index kSourcesPerState = 50;

// The log-likelihoods of the items' sequences.
RowMatrix log_likelihoods(const TrainingSet& data, const TextureStack& models,
                          const PairMask* wanted,
                          const std::vector<const SmootherPlan*>& known = {}) {
  const ScorePlans plans(models, data.Y.complete_lengths(), data.workers, known);
  RowMatrix scores(data.size(), models.count);
  score(plans, data.Y, {wanted ? wanted->data() : nullptr, !data.sources}, data.workers,
        scores.data());
  return scores;
}

// HEM's scores. If `bounded`, they start as cheap upper bounds, and some are then made exact.
class ExpectedScores {
 public:
  ExpectedScores(const TrainingSet& data, const TextureStack& models, const PairMask* wanted,
                 bool bounded)
      : data_(data),
        terms_(models, *data.sources, bounded, data.workers),
        traces_(RowMatrix::Zero(data.size(), models.count)) {
    const auto method = bounded ? &TraceTerms::lower_bound : &TraceTerms::exact;
    (terms_.*method)(*data.sources, wanted ? wanted->data() : nullptr, data.workers,
                     traces_.data());
    if (!traces_.allFinite()) {
      throw std::range_error("an unstable texture overflows within " +
                             std::to_string(data.sources->frames) + " frames; use fewer frames");
    }
    std::vector<const SmootherPlan*> known;
    if (data.size() < kSourcesPerState * models.n) {
      for (Index k = 0; k < models.count; ++k) known.push_back(&terms_.plan(k));
    }
    at_mean_ = log_likelihoods(data, models, wanted, known);
    inexact_ = at_mean_.array() > -kInfinity;
  }

  double operator()(Index i, Index k) const { return at_mean_(i, k) - traces_(i, k); }

  // Makes exact the pairs for which pick(i, k) is true.
  template <class Pick>
  void refine(Pick pick) {
    PairMask picked(inexact_.rows(), inexact_.cols());
    for (Index i = 0; i < picked.rows(); ++i) {
      for (Index k = 0; k < picked.cols(); ++k) {
        picked(i, k) = inexact_(i, k) && pick(i, k);
        inexact_(i, k) &= !picked(i, k);
      }
    }
    terms_.exact(*data_.sources, picked.data(), data_.workers, traces_.data());
  }

  RowMatrix release() { return std::move(at_mean_ -= traces_); }

 private:
  const TrainingSet& data_;
  TraceTerms terms_;
  RowMatrix traces_, at_mean_;
  PairMask inexact_;
};

}  // namespace

Mixture Mixture::take(const Indices& index) const {
  Mixture taken{{}, weights(index)};
  for (Index k : index) taken.components.push_back(components[k]);
  return taken;
}

EStep EStep::take(const Indices& order) const {
  EStep taken{scores(order, Eigen::all),
              responsibilities(order, Eigen::all),
              objective_terms(order),
              {},
              objective};
  for (Index i : order) taken.labels.push_back(labels[i]);
  return taken;
}

double TrainingSet::values() const {
  double total = 0;
  for (Index i = 0; i < size(); ++i) {
    const Index own = Y.lengths[i] * Y.m - (Y.missing ? Y.missing[i] : 0);
    total += sample_weights[i] * inverse_temperature[i] * own;
  }
  return total;
}

TrainingSet TrainingSet::take(const Indices& index) const {
  const auto taken = std::make_shared<Taken>();
  const auto pick = [&](auto*& values, auto& own) {
    if (!values) return;
    own.reserve(index.size());
    for (Index i : index) own.push_back(values[i]);
    values = own.data();
  };
  TrainingSet part = *this;
  part.taken_ = taken;
  part.Y.count = index.size();
  pick(part.Y.offsets, taken->offsets);
  pick(part.Y.lengths, taken->lengths);
  pick(part.Y.missing, taken->missing);
  pick(part.Y.contrast_floors, taken->contrast_floors);
  if (sources) {
    part.sources->count = index.size();
    pick(part.sources->index, taken->sources);
  }
  part.sample_weights = sample_weights(index);
  part.inverse_temperature = inverse_temperature(index);
  return part;
}

// Each item gets an exponential waiting time with its count as the rate, and the earliest are kept.
Sample TrainingSet::draw(Index count, const Exponentials& exponentials) const {
  const Column rates = effective_counts().cwiseMax(kLeastWeight);
  const Column waits = exponentials(size()).cwiseQuotient(rates);
  Indices index = all_members(Y);
  std::nth_element(index.begin(), index.begin() + count, index.end(),
                   [&](Index a, Index b) { return waits[a] < waits[b]; });
  index.resize(count);
  std::sort(index.begin(), index.end());
  const double latest = waits(index).maxCoeff();
  const Column chance = rates(index).unaryExpr([&](double r) { return -std::expm1(-r * latest); });
  return {index, sample_weights(index).cwiseQuotient(chance) * chance.mean()};
}

TrainingSet TrainingSet::sample(Index count, const Exponentials& exponentials) const {
  if (count >= size()) return *this;
  const Sample drawn = draw(count, exponentials);
  TrainingSet part = take(drawn.index);
  part.sample_weights = drawn.weights;
  return part;
}

RowMatrix TrainingSet::scores(const TextureStack& models, const PairMask* wanted) const {
  return sources ? ExpectedScores(*this, models, wanted, false).release()
                 : log_likelihoods(*this, models, wanted);
}

RowMatrix TrainingSet::scores_above(const TextureStack& models, const double* least) const {
  if (!sources) return scores(models, nullptr);
  ExpectedScores expected(*this, models, nullptr, true);
  expected.refine([&](Index i, Index k) { return expected(i, k) > least[i]; });
  return expected.release();
}

EStep TrainingSet::e_step(const Mixture& mixture, const PairMask* wanted) const {
  const auto models = TextureStack::of(mixture.components);
  if (!sources || mixture.size() <= 2) return posterior(scores(models, wanted), mixture.weights);

  // First each item's highest bound is made exact, and then all bounds that are near that score.
  ExpectedScores expected(*this, models, wanted, true);
  const Column prior = mixture.weights.unaryExpr([](double w) { return std::log(w); });
  const auto joint = [&](Index i, Index k) {
    return prior[k] + inverse_temperature[i] * expected(i, k);
  };
  Indices leader(size());
  for (Index i = 0; i < size(); ++i) {
    for (Index k = 1; k < mixture.size(); ++k) {
      if (joint(i, k) > joint(i, leader[i])) leader[i] = k;
    }
  }
  expected.refine([&](Index i, Index k) { return k == leader[i]; });
  expected.refine(
      [&](Index i, Index k) { return joint(i, k) > joint(i, leader[i]) - kNegligibleGap; });
  return posterior(expected.release(), mixture.weights);
}

EStep TrainingSet::posterior(RowMatrix scores, const Column& weights) const {
  const Index N = size(), K = weights.size();
  EStep e{std::move(scores), RowMatrix(N, K), Column(N), Indices(N), 0};
  dtcore::posterior(N, K, e.scores.data(), weights.data(), inverse_temperature.data(), workers,
                    e.responsibilities.data(), e.objective_terms.data(), e.labels.data());
  e.objective_terms.array() *= sample_weights.array();
  const double total = values();
  e.objective = e.objective_terms.sum() / (total > 0 ? total : 1);
  if (!std::isfinite(e.objective)) {
    throw std::range_error(
        "the likelihood overflows float64; check the scale of the data and the start");
  }
  return e;
}

Mixture TrainingSet::m_step(const Mixture& mixture, const RowMatrix& responsibilities,
                            const Indices& resting) const {
  const Index K = mixture.size();
  RowMatrix counts(size(), K);
  Column weights = Column::Zero(K);
  for (Index i = 0; i < size(); ++i) {
    for (Index k = 0; k < K; ++k) {
      const double share = responsibilities(i, k) * sample_weights[i];
      weights[k] += share;
      counts(i, k) = share * inverse_temperature[i];
    }
    for (Index k : resting) counts(i, k) = 0;
  }
  return {update(TextureStack::of(mixture.components), Y, counts.data(),
                 sources ? &*sources : nullptr, rules, workers),
          (weights / weights.sum()).cwiseMax(kLeastWeight)};
}

}  // namespace dtcore

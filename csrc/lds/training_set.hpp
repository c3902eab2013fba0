// What a mixture is fitted to: sequences for EM, or base textures for HEM. Both maximise
//
//   sum_i sample_weights[i] log sum_k weights[k] exp(inverse_temperature[i] scores[i, k])
//
// where a score is a log-likelihood (EM) or an expected log-likelihood (HEM). In EM the sample
// weights and the inverse temperature are 1. In HEM the latter is a base's number of virtual
// sequences.
#pragma once

#include <memory>
#include <optional>

#include "lds/update.hpp"

namespace dtcore {

using Indices = std::vector<Index>;
// For each item and component, whether their score is needed.
using PairMask = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
// Gives this many independent draws from the standard exponential distribution.
using Exponentials = std::function<Column(Index)>;

struct Mixture {
  std::vector<Texture> components;
  Column weights;

  Index size() const { return components.size(); }
  Mixture take(const Indices& index) const;
};

struct EStep {
  RowMatrix scores, responsibilities;  // (N, K)
  Column objective_terms;              // each item's term of the objective
  std::vector<std::int64_t> labels;
  double objective;  // in nats per value

  // The same for the items in another order.
  EStep take(const Indices& order) const;
};

// Some of the items, in their order, with the sample weights that keep sums over them unbiased.
struct Sample {
  Indices index;
  Column weights;
};

// N weighted items, with the E-step and the M-step on them.
class TrainingSet {
 public:
  Index size() const { return Y.count; }
  // The number of sequences, real or virtual, that each item stands for.
  Column effective_counts() const { return sample_weights.cwiseProduct(inverse_temperature); }
  double values() const;  // in all those sequences

  TrainingSet take(const Indices& index) const;
  // Draws `count` of the items, which must be fewer than all, by their effective counts.
  Sample draw(Index count, const Exponentials& exponentials) const;
  // At most `count` of the items.
  TrainingSet sample(Index count, const Exponentials& exponentials) const;

  // (N, K), with -infinity for pairs that are not `wanted`. Null wants them all.
  RowMatrix scores(const TextureStack& models, const PairMask* wanted) const;
  // The same, but a score that is not above its item's `least` may be only an upper bound.
  RowMatrix scores_above(const TextureStack& models, const double* least) const;

  // A score is exact if its responsibility can be positive.
  EStep e_step(const Mixture& mixture, const PairMask* wanted = nullptr) const;
  // The E-step, from scores that are already known.
  EStep posterior(RowMatrix scores, const Column& weights) const;
  // The parameters that maximise the expected objective under these responsibilities. Components
  // that are `resting` change only their weights.
  Mixture m_step(const Mixture& mixture, const RowMatrix& responsibilities,
                 const Indices& resting = {}) const;

  Sequences Y;  // for HEM, the mean videos of the bases
  Column sample_weights, inverse_temperature;
  std::optional<Sources> sources;  // for HEM
  UpdateRules rules;
  Workers workers;

 private:
  // What `Y` and `sources` point to, once items have been taken.
  struct Taken {
    std::vector<std::int64_t> offsets, lengths, missing, sources;
    std::vector<double> contrast_floors;
  };
  std::shared_ptr<const Taken> taken_;
};

// 0 to count - 1, sorted by `less`. Ties keep their order.
template <class Less>
Indices sorted_indices(Index count, Less less) {
  Indices order(count);
  for (Index i = 0; i < count; ++i) order[i] = i;
  std::stable_sort(order.begin(), order.end(), less);
  return order;
}

}  // namespace dtcore

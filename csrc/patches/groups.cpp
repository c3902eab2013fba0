#include "patches/groups.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/tile.hpp"

namespace dtcore {
namespace {

constexpr int W = kWidth<float>;
using Lanes = Vector<float>;  // one value of each of W patches

// The lower triangle of each patch's mean z z', row by row.
class Moments {
 public:
  Moments(const float* patches, Index count, Index length, Index m)
      : width(m * (2 * m + 1)), values_(ceil_div(count, W) * width) {
    std::vector<Lanes> frames(length * m);
    Lanes* out = values_.data();
    for (Index first = 0; first < count; first += W) {
      for (int lane = 0; lane < W; ++lane) {
        const float* patch = patches + std::min(first + lane, count - 1) * length * m;
        for (Index i = 0; i < length * m; ++i) frames[i][lane] = patch[i];
      }
      for (Index i = 0; i < 2 * m; ++i) {
        for (Index j = 0; j <= i; ++j) {
          Lanes sum{};
          for (Index t = 0; t + 1 < length; ++t) sum += frames[t * m + i] * frames[t * m + j];
          *out++ = sum * (1.0f / (length - 1));
        }
      }
    }
  }

  float at(Index patch, Index i, Index j) const {
    return of(patch)[i * (i + 1) / 2 + j][patch % W];
  }

  void add(Index patch, double sign, double* sums) const {
    for (Index f = 0; f < width; ++f) sums[f] += sign * of(patch)[f][patch % W];
  }

  // Writes each patch's weighted sum of its moments for each of K rows of weights, (count / W, K).
  void weigh(const float* weights, Index K, Lanes* out) const {
    product(
        K, static_cast<Index>(values_.size()) / width, width,
        [&](Index k, Index f) DTCORE_LAMBDA { return weights[k * width + f]; },
        [&](Index f, Index j) DTCORE_LAMBDA { return values_[j * width + f]; },
        [&](Index k, Index j, Lanes sum) DTCORE_LAMBDA { out[j * K + k] = sum; });
  }

  const Index width;

 private:
  const Lanes* of(Index patch) const { return values_.data() + patch / W * width; }

  std::vector<Lanes> values_;
};

// Divides the patches from `begin` to `end` evenly among `n_groups` groups from `group`, in halves:
// by their size, each half by how much it changes from frame to frame, and so on in turn.
void halve(const std::vector<float>* keys, int turn, Index* begin, Index* end, Index group,
           Index n_groups, std::vector<Index>& labels) {
  if (n_groups == 1) {
    for (; begin < end; ++begin) labels[*begin] = group;
    return;
  }
  const Index n_lower = n_groups / 2;
  Index* middle = begin + (end - begin) * n_lower / n_groups;
  std::nth_element(begin, middle, end, [&key = keys[turn]](Index i, Index j) {
    return std::pair(key[i], i) < std::pair(key[j], j);
  });
  halve(keys, 1 - turn, begin, middle, group, n_lower, labels);
  halve(keys, 1 - turn, middle, end, group + n_lower, n_groups - n_lower, labels);
}

std::vector<Index> first_labels(const Moments& moments, Index count, Index m, Index n_groups) {
  std::vector<float> keys[2];
  for (Index patch = 0; patch < count; ++patch) {
    float size = 0, lag = 0;
    for (Index i = 0; i < m; ++i) {
      size += moments.at(patch, i, i) + moments.at(patch, m + i, m + i);
      lag += moments.at(patch, m + i, i);
    }
    keys[0].push_back(size), keys[1].push_back(size > 0 ? lag / size : 0);
  }
  std::vector<Index> order(count), labels(count);
  std::iota(order.begin(), order.end(), 0);
  halve(keys, 0, order.data(), order.data() + count, 0, n_groups, labels);
  return labels;
}

Matrix mean_of(const double* sums, double size, Index m) {
  Matrix mean(2 * m, 2 * m);
  for (Index i = 0; i < 2 * m; ++i) {
    for (Index j = 0; j <= i; ++j) mean(i, j) = mean(j, i) = *sums++ / size;
  }
  return mean;
}

// Writes the weights of the moments in the trace, and returns log det Q.
double regress(Matrix mean, double floor, float* weights) {
  const Index m = mean.rows() / 2;
  mean.diagonal().array() += floor;
  Matrix residual(2 * m, m);  // [-A I]'
  residual << -divide(mean.bottomLeftCorner(m, m), mean.topLeftCorner(m, m)).transpose(),
      Matrix::Identity(m, m);
  double log_determinant;
  const Matrix Q = mul(mean.bottomRows(m), residual);
  const Matrix form = mul_t(divide(residual, Q, &log_determinant), residual);
  for (Index i = 0; i < 2 * m; ++i) {
    for (Index j = 0; j <= i; ++j) *weights++ = (i == j ? 1 : 2) * form(i, j);
  }
  return log_determinant;
}

}  // namespace

Groups group_patches(const float* patches, Index count, Index length, Index m,
                     const GroupingRule& rule) {
  const Moments moments(patches, count, length, m);
  const Index K = rule.n_groups, width = moments.width;
  std::vector<Index> labels = first_labels(moments, count, m, K);
  std::vector<double> sums(K * width);
  Column sizes = Column::Zero(K);
  const auto add = [&](Index patch, double sign) {
    moments.add(patch, sign, &sums[labels[patch] * width]);
    sizes[labels[patch]] += sign;
  };
  for (Index patch = 0; patch < count; ++patch) add(patch, 1);

  std::vector<float> weights(K * width), constants(K);
  std::vector<Lanes> traces(ceil_div(count, W) * K);
  for (Index round = 0; round < rule.n_rounds; ++round) {
    for (Index k = 0; k < K; ++k) {
      constants[k] =
          regress(mean_of(&sums[k * width], sizes[k], m), rule.floor, &weights[k * width]) -
          2 * std::log(sizes[k]) / (length - 1);
    }
    moments.weigh(weights.data(), K, traces.data());
    for (Index first = 0; first < count; first += W) {
      Lanes least = broadcast(INFINITY), best{};
      for (Index k = 0; k < K; ++k) {
        const Lanes cost = constants[k] + traces[first / W * K + k];
        best = cost < least ? broadcast<float>(k) : best;
        least = cost < least ? cost : least;
      }
      for (Index patch = first; patch < std::min(first + W, count); ++patch) {
        const Index group = best[patch - first];
        if (group == labels[patch] || sizes[labels[patch]] <= rule.least_members) continue;
        add(patch, -1), labels[patch] = group, add(patch, 1);
      }
    }
  }
  Groups groups{sizes, {}};
  for (Index k = 0; k < K; ++k) groups.moments.push_back(mean_of(&sums[k * width], sizes[k], m));
  return groups;
}

}  // namespace dtcore

#include "sparse/product.hpp"

#include <vector>

#include "sparse/dots.hpp"
#include "sparse/rows.hpp"

namespace dtcore::sparse {
namespace {

constexpr int W = kWidth<double>;
constexpr Index kBlock = 32;  // rows in one task

// The non-zeros of one row of X, and the rows of M that they multiply.
struct Terms {
  std::vector<double> weights;
  std::vector<const double*> rows;

  // Writes their sum, and forgets them.
  void sum(Index columns, double* out) {
    const Index count = rows.size();
    const auto row = [&](Index i) { return rows[i]; };
    const auto write = [=](Index j, Vector<double> sum) { store(out + j, sum); };
    for_blocks<8>(columns / W, [&](Index first, auto vectors) DTCORE_LAMBDA {
      sum_group<vectors>(first * W, 0, count, weights.data(), row, write);
    });
    if (columns < W) {
      std::fill_n(out, columns, 0);
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j < columns; ++j) out[j] += weights[i] * rows[i][j];
      }
    } else if (columns % W) {  // the last vector overlaps the one before
      sum_group<1>(columns - W, 0, count, weights.data(), row, write);
    }
    weights.clear();
    rows.clear();
  }
};

}  // namespace

void product(const double* X, bool transposed, const double* M, Index rows, Index depth,
             Index columns, double* out, const Workers& all) {
  const Workers workers = all.sized_for(0.2 * rows * depth * columns);
  std::vector<Terms> scratch(workers.count * kBlock);
  parallel_for(workers, ceil_div(rows, kBlock), [&](Index task, int worker) {
    const Index first = task * kBlock, count = std::min(kBlock, rows - first);
    Terms* terms = &scratch[worker * kBlock];
    const auto list = [&](Index i, Index p, double weight) DTCORE_LAMBDA {
      terms[i].weights.push_back(weight);
      terms[i].rows.push_back(M + p * columns);
    };
    for (Index outer = 0; outer < (transposed ? depth : count); ++outer) {  // in memory order
      const double* x = transposed ? X + outer * rows + first : X + (first + outer) * depth;
      for_each_above(x, transposed ? count : depth, 0, [&](Index inner) DTCORE_LAMBDA {
        transposed ? list(inner, outer, x[inner]) : list(outer, inner, x[inner]);
      });
    }
    for (Index i = 0; i < count; ++i) terms[i].sum(columns, out + (first + i) * columns);
  });
}

void sampled_product(const double* X, const double* U, const double* V, Index rows, Index depth,
                     Index columns, double* out, const Workers& all) {
  const Workers workers = all.sized_for(0.2 * rows * depth * columns);
  parallel_for(workers, ceil_div(rows, kBlock), [&](Index task, int) {
    std::vector<Index> used;
    for (Index i = task * kBlock; i < std::min(rows, (task + 1) * kBlock); ++i) {
      used.clear();
      for_each_above(X + i * columns, columns, 0, [&](Index j) { used.push_back(j); });
      std::fill_n(out + i * columns, columns, 0);
      dots(
          U + i * depth, depth, used.size(), [&](Index q) { return V + used[q] * depth; },
          [&](Index q, double sum) { out[i * columns + used[q]] = sum; });
    }
  });
}

}  // namespace dtcore::sparse

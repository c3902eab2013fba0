#include "sparse/product.hpp"

#include <vector>

#include "sparse/dots.hpp"
#include "sparse/rows.hpp"

namespace dtcore::sparse {
namespace {

constexpr int W = kWidth<double>;
constexpr Index kBlock = 32;  // rows in one task

// A task's rows share rows of M. They take so many columns and terms at a time, so that what one
// has read is still in the cache for the next.
constexpr Index kColumns = 256, kTerms = 24 * kBlock;

// Some non-zeros of one row of X, and the rows of M that they multiply.
struct Terms {
  std::vector<double> weights;
  std::vector<const double*> rows;

  // Writes the columns [first, end) of their sum into `out`, or adds them to it.
  void sum(Index first, Index end, double* out, bool add) const {
    const Index count = rows.size(), vectors = (end - first) / W;
    for_blocks<8>(vectors, [&](Index done, auto size) DTCORE_LAMBDA {
      sum_group<size>(
          first + done * W, 0, count, weights.data(), [&](Index i) { return rows[i]; },
          [=](Index j, Vector<double> sum) { store(out + j, add ? load(out + j) + sum : sum); });
    });
    for (Index j = first + vectors * W; j < end; ++j) {
      double sum = add ? out[j] : 0;
      for (Index i = 0; i < count; ++i) sum += weights[i] * rows[i][j];
      out[j] = sum;
    }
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
    Index listed = 0;
    bool begun = false;
    const auto list = [&](Index i, Index p, double weight) DTCORE_LAMBDA {
      terms[i].weights.push_back(weight);
      terms[i].rows.push_back(M + p * columns);
      ++listed;
    };
    const auto flush = [&] {
      for (Index j = 0; j < columns; j += kColumns) {
        for (Index i = 0; i < count; ++i) {
          terms[i].sum(j, std::min(columns, j + kColumns), out + (first + i) * columns, begun);
        }
      }
      for (Index i = 0; i < count; ++i) terms[i].weights.clear(), terms[i].rows.clear();
      listed = 0, begun = true;
    };
    for (Index outer = 0; outer < (transposed ? depth : count); ++outer) {  // in memory order
      const double* x = transposed ? X + outer * rows + first : X + (first + outer) * depth;
      for_each_above(x, transposed ? count : depth, 0, [&](Index inner) DTCORE_LAMBDA {
        transposed ? list(inner, outer, x[inner]) : list(outer, inner, x[inner]);
      });
      if (transposed && listed >= kTerms) flush();
    }
    flush();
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

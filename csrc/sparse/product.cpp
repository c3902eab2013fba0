#include "sparse/product.hpp"

#include <vector>

#include "sparse/rows.hpp"

namespace dtcore::sparse {
namespace {

constexpr Index kBlock = 32;                  // rows in one task
constexpr Index kGroup = 4 * kWidth<double>;  // values that the vector loops take at a time

// The non-zeros of one row of X, and the rows of M that they multiply.
struct Terms {
  std::vector<double> weights;
  std::vector<const double*> rows;

  void sum(Index columns, double* out) const {
    const Index whole = columns / kGroup * kGroup, count = rows.size();
    sum_rows(
        whole, count, weights.data(), [&](Index i) { return rows[i]; },
        [=](Index j, Vector<double> sum) { store(out + j, sum); });
    std::fill(out + whole, out + columns, 0);
    for (Index i = 0; i < count; ++i) {
      for (Index j = whole; j < columns; ++j) out[j] += weights[i] * rows[i][j];
    }
  }
};

double dot(const double* a, const double* b, Index size) {
  Vector<double> sum[4] = {};
  Index j = 0;
  while (j + kGroup <= size) {
    for (int v = 0; v < 4; ++v, j += kWidth<double>) sum[v] += load(a + j) * load(b + j);
  }
  double total = sum_lanes(sum[0] + sum[1] + sum[2] + sum[3]);
  for (; j < size; ++j) total += a[j] * b[j];
  return total;
}

}  // namespace

void product(const double* X, bool transposed, const double* M, Index rows, Index depth,
             Index columns, double* out, const Workers& all) {
  const Workers workers = all.sized_for(0.2 * rows * depth * columns);
  const Index row_step = transposed ? 1 : depth, step = transposed ? rows : 1;
  std::vector<Terms> scratch(workers.count * kBlock);
  parallel_for(workers, ceil_div(rows, kBlock), [&](Index task, int worker) {
    const Index first = task * kBlock, count = std::min(kBlock, rows - first);
    Terms* terms = &scratch[worker * kBlock];
    const auto list = [&](Index i, Index p) DTCORE_LAMBDA {
      if (const double weight = X[(first + i) * row_step + p * step]; weight != 0) {
        terms[i].weights.push_back(weight);
        terms[i].rows.push_back(M + p * columns);
      }
    };
    for (Index outer = 0; outer < (transposed ? depth : count); ++outer) {  // in memory order
      for (Index inner = 0; inner < (transposed ? count : depth); ++inner) {
        transposed ? list(inner, outer) : list(outer, inner);
      }
    }
    for (Index i = 0; i < count; ++i) {
      terms[i].sum(columns, out + (first + i) * columns);
      terms[i].weights.clear();
      terms[i].rows.clear();
    }
  });
}

void sampled_product(const double* X, const double* U, const double* V, Index rows, Index depth,
                     Index columns, double* out, const Workers& all) {
  const Workers workers = all.sized_for(0.2 * rows * depth * columns);
  parallel_for(workers, ceil_div(rows, kBlock), [&](Index task, int) {
    for (Index i = task * kBlock; i < std::min(rows, (task + 1) * kBlock); ++i) {
      for (Index j = 0, at = i * columns; j < columns; ++j, ++at) {
        out[at] = X[at] != 0 ? dot(U + i * depth, V + j * depth, depth) : 0;
      }
    }
  });
}

}  // namespace dtcore::sparse

#include "lds/least_squares.hpp"

#include <stdexcept>
#include <utility>

#include "support/parallel.hpp"

namespace dtcore {
namespace {

constexpr Index kBlock = 128;  // frames in one product, which then stays in cache

// Calls visit(first, block) with the frames less `origin`, as the columns of one block at a time.
template <class Visit>
void for_frames(const Sequences& Y, const Column& origin, Visit visit) {
  Matrix block(Y.m, kBlock);
  for (Index i = 0, first = 0, filled = 0; i < Y.count; ++i) {
    for (Index t = 0; t < Y.lengths[i]; ++t) {
      Y.read_frame(i, t, &block(0, filled));
      block.col(filled++) -= origin;
      if (filled < kBlock && (i + 1 < Y.count || t + 1 < Y.lengths[i])) continue;
      check_cancelled();
      visit(first, block.leftCols(filled));
      first += std::exchange(filled, 0);
    }
  }
}

// A B', for matrices with any number of columns.
Matrix outer_sum(const MatrixRef& A, const MatrixRef& B) {
  Matrix sum = Matrix::Zero(A.rows(), B.rows());
  for (Index first = 0; first < A.cols(); first += kBlock) {
    const Index size = std::min(kBlock, A.cols() - first);
    sum += mul_t(A.middleCols(first, size), B.middleCols(first, size));
  }
  return sum;
}

}  // namespace

PrincipalComponents principal_components(const Sequences& Y, Index n) {
  const Index m = Y.m, F = Y.frames();
  // The first frame is a cheap origin: it keeps the sums small, and makes constant channels zero.
  Column origin(m), sums = Column::Zero(m);
  Y.read_frame(0, 0, origin.data());
  Matrix gram = Matrix::Zero(m, m);
  for_frames(Y, origin, [&](Index, const MatrixRef& block) {
    gram += mul_t(block, block);
    sums += block.rowwise().sum();
  });
  if (!gram.allFinite())
    throw std::range_error("Y is too large to square in float64; scale it down");
  const Column shift = sums / F;
  gram -= mul_t(sums, shift);

  Matrix vectors;
  const Column values = eigenvalues(gram, &vectors);
  const Index rank = std::min({n, F - 1, (values.array() > 1e-13 * values[m - 1]).count()});
  PrincipalComponents found{origin + shift, vectors.rightCols(rank).rowwise().reverse(),
                            Matrix(rank, F), std::max(values.head(m - rank).sum(), 0.0) / F};
  for (auto column : found.C.colwise()) {
    if (column.maxCoeff() < -column.minCoeff()) column = -column;
  }
  const Matrix Ct = found.C.transpose();
  for_frames(Y, found.mean, [&](Index first, const MatrixRef& block) {
    if (rank > 0) found.X.middleCols(first, block.cols()) = mul(Ct, block);
  });
  return found;
}

Texture regress_states(PrincipalComponents components, const Sequences& Y,
                       std::optional<double>& floor) {
  auto& [mean, C, X, unexplained] = components;
  const Index m = Y.m, n = C.cols(), F = X.cols(), N = Y.count, steps = F - N;
  if (n == 0) {  // every frame is the same
    if (!floor) floor = default_floor(0, 0, mean.squaredNorm() / m);
    return {{}, C, {}, *floor, {}, {}, mean, {}};
  }
  Matrix first(n, N), last(n, N);
  for (Index i = 0, start = 0; i < N; start += Y.lengths[i++]) {
    first.col(i) = X.col(start);
    last.col(i) = X.col(start + Y.lengths[i] - 1);
  }
  const Matrix total = outer_sum(X, X), one = Matrix::Identity(n, n);
  const Matrix before = total - outer_sum(last, last), after = total - outer_sum(first, first);
  const Matrix lag = outer_sum(X.rightCols(F - 1), X.leftCols(F - 1)) -
                     outer_sum(first.rightCols(N - 1), last.leftCols(N - 1));
  if (!floor) {
    const double change = steps ? (before + after - 2 * lag).trace() / (2 * steps) : 0;
    floor = default_floor((change + unexplained) / m, (total.trace() / F + unexplained) / m,
                          mean.squaredNorm() / m);
  }

  // The covariance of all the states stands in for S, since first frames are too few for that.
  const Matrix S = total / F;
  Matrix A = Matrix::Zero(n, n), Q = S;
  if (steps) {
    // The ridge stays above the rounding of the differences that gave `before`.
    const double ridge = std::max(*floor, 1e-13 * total.trace());
    A = divide(lag, before + ridge * one);
    Q = symmetric((after - mul_t(A, lag + ridge * A)) / steps);
  }
  // With as many states as channels nothing is left to give r, and EM cannot leave r = 0.
  const double r = n < m ? unexplained / (m - n) : 0.1 * eigenvalues(Q)[0];
  return {A,
          std::move(C),
          floor_eigenvalues(Q, *floor),
          std::max(r, *floor),
          first.rowwise().mean(),
          floor_eigenvalues(symmetric(S), *floor),
          std::move(mean),
          {}};
}

double default_floor(double change, double variance, double mean_square) {
  const double floor = std::max(1e-6 * change, 1e-11 * variance);
  return floor > 0 ? floor : 1e-6 * (mean_square > 0 ? mean_square : 1);
}

}  // namespace dtcore

#include "support/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/tile.hpp"

namespace dtcore {
namespace {

constexpr int kStep = kWidth<double>;

// out = A B, with B(k, j) at B[k * down + j * across]. The rows of A lie in the lanes, and the last
// vector of a column overlaps the one before it, so nothing needs padding.
template <int Width>
void multiply(const MatrixRef& A, const double* B, Index down, Index across, Matrix& out) {
  const Index rows = A.rows(), stride = A.outerStride();
  const double* from = A.data();
  double* to = out.data();
  if constexpr (Width == 1) {
    for (Index j = 0; j < out.cols(); ++j) {
      to[j] = 0;
      for (Index k = 0; k < A.cols(); ++k) to[j] += from[k * stride] * B[k * down + j * across];
    }
  } else if (rows < Width) {
    multiply<Width / 2>(A, B, down, across, out);
  } else {
    const auto row = [=](Index i) { return std::min(i * Width, rows - Width); };
    product(
        out.cols(), ceil_div(rows, Width), A.cols(),
        [=](Index j, Index k) { return B[k * down + j * across]; },
        [=](Index k, Index i) { return load<double, Width>(from + k * stride + row(i)); },
        [=](Index j, Index i, auto sum) { store(to + j * rows + row(i), sum); });
  }
}

// Beyond this size the operands leave the cache, and Eigen's blocking wins.
bool is_large(const MatrixRef& A) { return A.size() > 128 * 128; }

// A zeroed workspace whose columns are whole vectors. It lasts until this thread's next call.
Eigen::Map<Matrix> padded(Index rows, Index columns) {
  thread_local Buffer<double> memory;
  rows = ceil_div(rows, kStep) * kStep;
  return {memory.zeros(rows * columns), rows, columns};
}

}  // namespace

Matrix mul(const MatrixRef& A, const MatrixRef& B) {
  Matrix out(A.rows(), B.cols());
  if (is_large(A)) {
    out.noalias() = A * B;
  } else {
    multiply<kStep>(A, B.data(), 1, B.outerStride(), out);
  }
  return out;
}

Matrix mul_t(const MatrixRef& A, const MatrixRef& B) {
  if (is_large(A)) return mul(A, B.transpose());
  Matrix out(A.rows(), B.rows());
  multiply<kStep>(A, B.data(), B.outerStride(), 1, out);
  return out;
}

Matrix symmetric(Matrix X) {
  for (Index j = 0; j < X.cols(); ++j) {
    for (Index i = 0; i < j; ++i) X(i, j) = X(j, i) = 0.5 * (X(i, j) + X(j, i));
  }
  return X;
}

double* write_rows(const MatrixRef& X, double* to) {
  Eigen::Map<RowMatrix>(to, X.rows(), X.cols()) = X;
  return to + X.size();
}

// Column operations make M unit lower triangular, and act on Y, stacked below it, as well. Back
// substitution follows: clearing all of M in one sweep would not be backward stable.
Matrix divide(const MatrixRef& Y, const MatrixRef& M, double* log_determinant) {
  const Index n = M.rows(), top = ceil_div(n, kStep) * kStep;
  auto work = padded(top + Y.rows(), n);
  work.topRows(n) = M;
  work.middleRows(top, Y.rows()) = Y;
  const Index rows = work.rows();
  const auto subtract = [rows](double* column, double factor, const double* pivot, Index row) {
    for (; row < rows; row += kStep) {
      store(column + row, load(column + row) - factor * load(pivot + row));
    }
  };
  double log_product = 0, product = 1;  // of the pivots; a logarithm is taken only to stay in range
  for (Index i = 0; i < n; ++i) {
    Index largest;
    work.row(i).tail(n - i).cwiseAbs().maxCoeff(&largest);
    if (largest > 0) work.col(i).swap(work.col(i + largest));
    double* pivot = &work(0, i);
    const double inverse = 1 / pivot[i];
    product *= std::abs(pivot[i]);
    if (product > 1e50 || product < 1e-50) log_product += std::log(std::exchange(product, 1));
    const Index first = i / kStep * kStep;
    for (Index row = first; row < rows; row += kStep) {
      store(pivot + row, load(pivot + row) * inverse);
    }
    for (Index j = i + 1; j < n; ++j) subtract(&work(0, j), work(i, j), pivot, first);
  }
  for (Index i = n - 1; i > 0; --i) {
    for (Index j = 0; j < i; ++j) subtract(&work(0, j), work(i, j), &work(0, i), top);
  }
  if (log_determinant) *log_determinant = log_product + std::log(product);
  return work.middleRows(top, Y.rows());
}

// One Householder reflection a row. Moving the row's largest entry to the diagonal first keeps
// small entries accurate beside huge ones, as when a vague prior meets a precise observation.
void triangularise(Matrix& L, Matrix& X) {
  const Index k = L.cols(), n = X.cols();
  auto work = padded(L.rows(), k + n);
  work.topLeftCorner(L.rows(), k) = L;
  work.topRightCorner(L.rows(), n) = X;
  const Index rows = work.rows();
  double* rest = &work(0, k);
  Column reflector(n);
  double* v = reflector.data();
  for (Index i = 0; i < k; ++i) {
    double* pivot = &work(0, i);
    double norm = pivot[i] * pivot[i], largest = norm;
    Index at = -1;
    for (Index j = 0; j < n; ++j) {
      v[j] = rest[j * rows + i];
      norm += v[j] * v[j];
      at = v[j] * v[j] > largest ? j : at;
      largest = std::max(largest, v[j] * v[j]);
    }
    if (norm < 1e-280) {  // the squares underflow
      for (Index j = 0; j < n; ++j) rest[j * rows + i] = 0;
      continue;
    }
    if (at >= 0) {
      v[at] = pivot[i];
      work.col(i).swap(work.col(k + at));
    }
    norm = std::copysign(std::sqrt(norm), pivot[i]);
    const double head = pivot[i] + norm, scale = 1 / (norm * head);
    for (Index row = i / kStep * kStep; row < rows; row += kStep) {
      Vector<double> along{};
      for (Index j = 0; j < n; ++j) along += v[j] * load(rest + j * rows + row);
      along = (along + head * load(pivot + row)) * scale;
      store(pivot + row, load(pivot + row) - head * along);
      for (Index j = 0; j < n; ++j) {
        store(rest + j * rows + row, load(rest + j * rows + row) - v[j] * along);
      }
    }
    for (Index j = 0; j < n; ++j) rest[j * rows + i] = 0;
  }
  L = work.topLeftCorner(L.rows(), k);
  X = work.topRightCorner(L.rows(), n);
}

bool settled(const MatrixRef& X, const MatrixRef& before) {
  constexpr double kTolerance = 1e-13;
  for (Index j = 0; j < X.cols(); ++j) {
    for (Index i = j; i < X.rows(); ++i) {
      const double scale = std::sqrt(std::abs(X(i, i))) * std::sqrt(std::abs(X(j, j)));
      if (!(std::abs(X(i, j) - before(i, j)) <= kTolerance * scale)) return false;
    }
  }
  return true;
}

}  // namespace dtcore

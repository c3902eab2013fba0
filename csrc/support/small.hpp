// Matrices of the size of a state, for kernels that do a few eliminations at every frame.
//
// Up to 16 states the size N is fixed at compile time, as 4, 8 or 16, and the states are
// padded with zeros. Beyond that N is Eigen::Dynamic.
#pragma once

#include <cmath>
#include <utility>

#include "support/matrix.hpp"

namespace dtcore {

template <int N>
using Square = Eigen::Matrix<double, N, N>;
template <int N>
using Short = Eigen::Matrix<double, N, 1>;

constexpr Index padded_size(Index n) { return n <= 4 ? 4 : n <= 8 ? 8 : n <= 16 ? 16 : n; }

// Calls work(size), where size() is the N for n states.
template <class Work>
auto with_size(Index n, Work work) {
  if (padded_size(n) == 4) return work(std::integral_constant<int, 4>{});
  if (padded_size(n) == 8) return work(std::integral_constant<int, 8>{});
  if (padded_size(n) == 16) return work(std::integral_constant<int, 16>{});
  return work(std::integral_constant<int, Eigen::Dynamic>{});
}

// X in the top left corner of a matrix of zeros.
inline Matrix pad(const MatrixRef& X, Index rows, Index columns) {
  Matrix out = Matrix::Zero(rows, columns);
  out.topLeftCorner(X.rows(), X.cols()) = X;
  return out;
}

// A B, or with `Transposed`, A B'.
template <bool Transposed = false, int N>
Square<N> times(const Square<N>& A, const Square<N>& B) {
  if constexpr (N == Eigen::Dynamic) {
    return Transposed ? mul_t(A, B) : mul(A, B);
  } else {
    constexpr int W = std::min(N, kWidth<double>);
    Square<N> out;
    for (int i = 0; i < N; i += W) {
      Vector<double, W> sums[N] = {};
      for (int k = 0; k < N; ++k) {
        const auto column = load<double, W>(&A.coeffRef(i, k));
#pragma GCC unroll 16
        for (int j = 0; j < N; ++j) sums[j] += column * (Transposed ? B(j, k) : B(k, j));
      }
      for (int j = 0; j < N; ++j) store(&out(i, j), sums[j]);
    }
    return out;
  }
}

template <int N>
DTCORE_INLINE Square<N> times_t(const Square<N>& A, const Square<N>& B) {
  return times<true>(A, B);
}

// A covariance P = L D L', where D = diag(d), and the states beyond the first n are padding.
template <int N>
struct Factors {
  // As factor_ldl of matrix.hpp: each pivot is the largest once multiplied by its `weight`.
  void factor(Square<N> P, const Short<N>& weight, Index n) {
    const Index size = P.rows();
    const Short<N> rounding = 1e-16 * n * P.diagonal();
    Short<N> unused = Short<N>::Ones(size);
    L.setZero(size, size);
    d.setZero(size);
    for (Index j = 0; j < size; ++j) {
      Index p = j;
      double best = -2;
      for (Index i = 0; i < size && j < n; ++i) {
        const double merit = !unused[i] ? -2 : P(i, i) > rounding[i] ? P(i, i) * weight[i] : -1;
        p = merit > best ? i : p;
        best = std::max(best, merit);
      }
      const Short<N> column = P.col(p).cwiseProduct(unused);
      unused[p] = 0;
      if (best < 0) {
        L(p, j) = 1;
        continue;
      }
      const Short<N> scaled = column / (d[j] = P(p, p));
      L.col(j) = scaled;
      for (Index k = 0; k < size; ++k) P.col(k) -= column[k] * scaled;
    }
    LD = L * d.asDiagonal();
  }

  // G = L (1 + D L'I L)^-1, so that G (L D)' = (1 + P I)^-1 P is the covariance after evidence
  // with the information matrix I. It can also give log det(1 + P I).
  //
  // Up to the scale of its rows the matrix is positive definite, so Gauss-Jordan elimination needs
  // no pivoting, and every pivot is at least 1.
  Square<N> condition(const Square<N>& I, Index n, double* log_det = nullptr) const {
    const Index size = L.rows();
    Square<N> G = L, M = times(Square<N>(LD.transpose()), times(I, L));
    M += Square<N>::Identity(size, size);
    double log_product = 0, product = 1;  // a logarithm is taken only to stay in range
    for (Index j = 0; j < n; ++j) {
      const double pivot = std::max(M(j, j), 1.0), inverse = 1 / pivot;
      if ((product *= pivot) > 1e50) log_product += std::log(std::exchange(product, 1));
      const Short<N> of_M = M.col(j) * inverse, of_G = G.col(j) * inverse;
      for (Index k = 0; k < size; ++k) {
        const double factor = M(j, k);
        M.col(k) -= factor * of_M;
        G.col(k) -= factor * of_G;
      }
      M.col(j) = of_M;
      G.col(j) = of_G;
    }
    if (log_det) *log_det = log_product + std::log(product);
    return G;
  }

  Square<N> L, LD;
  Short<N> d;
};

}  // namespace dtcore

// A model in the form in which frames are taken one at a time, with any of their values missing.
//
// R is diagonal, so leaving a channel out of a frame marginalises it exactly. With c[j]' a row of
// C, and sums over the channels that the frame has, its evidence about the state is
//
//   K[t] = sum_j c[j] c[j]' / r[j]        b[t] = sum_j c[j] e[j] / r[j]
//
// for the residuals e. K[t] varies with the gaps, so there is no plan that sequences could share.
#pragma once

#include "lds/texture.hpp"
#include "support/small.hpp"

namespace dtcore {

template <int N>
struct FrameModel {
  explicit FrameModel(const Texture& model)
      : n(model.n()),
        m(model.m()),
        size(padded_size(n)),
        A(pad(model.A, size, size)),
        Q(pad(model.Q, size, size)),
        S(pad(model.S, size, size)),
        mu(pad(model.mu, size, 1)),
        C(pad(model.C, m, size)),
        Ct(C.transpose()),
        mean(model.mean),
        precision(model.variances().cwiseInverse()),
        log_normalizers(
            precision.unaryExpr([](double p) { return 0.5 * std::log(p / (2 * M_PI)); })),
        K(mul(Ct, precision.asDiagonal() * C)),
        pivot_weights(pivot_weights_for(K)) {}

  // Replaces a frame by its residuals about the mean, with 0 for a NaN, and writes each channel's
  // precision, or 0 if it is missing. Returns whether none is.
  DTCORE_INLINE bool center(Column& y, Column& weights) const {
    Index missing = 0;
    for (Index j = 0; j < m; ++j) {
      const double residual = y[j] - mean[j], weight = precision[j];
      const bool absent = std::isnan(residual);
      y[j] = absent ? 0 : residual;
      weights[j] = absent ? 0 : weight;
      missing += absent;
    }
    return missing == 0;
  }

  // b[t]
  DTCORE_INLINE Short<N> pull(const Column& weights, const Column& e) const {
    Short<N> b = Short<N>::Zero(size);
    for (Index j = 0; j < m; ++j) b += (weights[j] * e[j]) * Ct.col(j);
    return b;
  }

  // K[t]. Taking the missing channels off K would cancel where one of them is the most precise.
  DTCORE_INLINE Square<N> information(const Column& weights) const {
    if constexpr (N == Eigen::Dynamic) {
      return mul(Ct, weights.asDiagonal() * C);
    } else {
      Square<N> sum = Square<N>::Zero();
      for (Index j = 0; j < m; ++j) {
        const Short<N> weighted = weights[j] * Ct.col(j);
        for (int k = 0; k < N; ++k) sum.col(k) += Ct(k, j) * weighted;
      }
      return sum;
    }
  }

  Index n, m, size;
  Square<N> A, Q, S;
  Short<N> mu;
  Eigen::Matrix<double, Eigen::Dynamic, N> C;
  Eigen::Matrix<double, N, Eigen::Dynamic> Ct;
  Column mean, precision, log_normalizers;
  Square<N> K;  // of a complete frame
  Short<N> pivot_weights;
};

}  // namespace dtcore

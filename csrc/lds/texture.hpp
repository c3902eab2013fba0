// A dynamic texture, with n states and m channels:
//
//   x[1] ~ N(mu, S)      x[t+1] = A x[t] + N(0, Q)      y[t] = C x[t] + mean + N(0, R)
//
// R is r I, or has a variance for each channel on its diagonal. The likelihood kernels know only
// the first kind. They take the second by whitening: each channel of the model and of the data is
// divided by its noise's standard deviation, which leaves r = 1.
#pragma once

#include <limits>

#include "support/matrix.hpp"

namespace dtcore {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Texture {
  Matrix A, C, Q;
  double r;  // 1 if there is a `channel_r`
  Column mu;
  Matrix S;
  Column mean;
  Column channel_r;  // the diagonal of R, or empty for R = r I

  Index n() const { return C.cols(); }
  Index m() const { return C.rows(); }
  bool by_channel() const { return channel_r.size() > 0; }
  Column variances() const { return by_channel() ? channel_r : Column::Constant(m(), r); }

  // Makes R = r I, and returns the gain that the data of each channel need, or none if it was so.
  Column whiten() {
    if (!by_channel()) return {};
    const Column gains = channel_r.cwiseSqrt().cwiseInverse();
    C.array().colwise() *= gains.array();
    mean.array() *= gains.array();
    channel_r.resize(0);
    return gains;
  }
};

// A frame's log-density, less that of the frame once it is whitened by these gains.
inline double log_jacobian(const Column& gains) {
  return gains.unaryExpr([](double gain) { return std::log(gain); }).sum();
}

// Weights for `factor_ldl` of a state covariance, where K = C'R^-1 C. They put first the states of
// which a frame says most, and are positive even for one of which it says nothing.
inline Column pivot_weights_for(const MatrixRef& K) {
  return K.diagonal().array() + 1e-16 * K.trace() + 1e-100;
}

// Borrowed textures of one size: in row-major arrays, each with the texture as its first axis, or
// else in a list, and then they can be read only by `[]`.
struct TextureStack {
  Index count, n, m;
  const double *A, *C, *Q, *r, *mu, *S, *mean;
  bool by_channel = false;  // whether r is (count, m) and not (count,)
  const Texture* list = nullptr;

  static TextureStack of(const std::vector<Texture>& textures) {
    TextureStack stack{};
    stack.list = textures.data();
    stack.count = textures.size(), stack.n = stack.list->n(), stack.m = stack.list->m();
    stack.by_channel = stack.list->by_channel();
    return stack;
  }

  double variance(Index k, Index channel) const { return r[by_channel ? k * m + channel : k]; }

  Texture operator[](Index k) const {
    if (list) return list[k];
    const auto part = [k](const double* data, Index rows, Index columns) {
      return Eigen::Map<const RowMatrix>(data + k * rows * columns, rows, columns);
    };
    return {part(A, n, n),  part(C, m, n), part(Q, n, n),    by_channel ? 1 : r[k],
            part(mu, n, 1), part(S, n, n), part(mean, m, 1), part(r, by_channel ? m : 0, 1)};
  }
};

}  // namespace dtcore

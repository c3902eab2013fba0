// A dynamic texture, with n states and m channels:
//
//   x[1] ~ N(mu, S)      x[t+1] = A x[t] + N(0, Q)      y[t] = C x[t] + mean + N(0, r I)
#pragma once

#include "support/matrix.hpp"

namespace dtcore {

struct Texture {
  Matrix A, C, Q;
  double r;
  Column mu;
  Matrix S;
  Column mean;

  Index n() const { return C.cols(); }
  Index m() const { return C.rows(); }
};

// Textures of one size in borrowed row-major arrays, each with the texture as its first axis.
struct TextureStack {
  Index count, n, m;
  const double *A, *C, *Q, *r, *mu, *S, *mean;

  Texture operator[](Index k) const {
    const auto part = [k](const double* data, Index rows, Index columns) {
      return Eigen::Map<const RowMatrix>(data + k * rows * columns, rows, columns);
    };
    return {part(A, n, n),  part(C, m, n), part(Q, n, n),   r[k],
            part(mu, n, 1), part(S, n, n), part(mean, m, 1)};
  }
};

}  // namespace dtcore

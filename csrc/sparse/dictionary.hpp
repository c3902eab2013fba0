// A dictionary D, (k, m) with atoms in rows, made ready to code many signals with the elastic net
//
//   minimise |y - x D|^2 / 2 + l1 |x|_1 + l2 |x|^2 / 2.
//
// That depends on y and D only through c = D y and K = D D' + l2 I. All arrays are C-ordered, and
// no result depends on the number of workers.
#pragma once

#include <optional>

#include "sparse/rounded.hpp"
#include "sparse/rows.hpp"
#include "support/parallel.hpp"

namespace dtcore::sparse {

class Dictionary {
 public:
  // D is not copied, and must outlive this.
  Dictionary(const double* D, Index k, Index m, double l2, const Workers& workers);

  Index atoms() const { return k_; }
  Index length() const { return m_; }

  // Y: (N, m). X: (N, k), the result. `start`, (N, k) or null, holds codes near the answer, from
  // which the search goes on in place of LARS.
  void encode(const double* Y, Index N, double l1, const double* start, double* X,
              const Workers& workers) const;

  // B[i, L] = K[L, L]^-1 G[i, L] on the support L of X[i], and zero elsewhere. All are (N, k).
  void solve(const double* X, const double* G, Index N, double* B, const Workers& workers) const;

 private:
  struct Scratch;
  void encode_batch(const double* Y, Index rows, double l1, const double* start, double* X,
                    Scratch& scratch) const;
  // out = Y D', in rows of stride_, each within its `slack`. That is small beside l1, or zero.
  void correlate(const double* Y, Index rows, double l1, double* out, double* slack) const;
  Gram<double> gram() const { return {gram_.data(), k_, stride_}; }

  const double* D_;
  Index k_, m_, stride_;
  double l2_;
  std::optional<RoundedAtoms> rounded_;
  Buffer<double> gram_;
  Buffer<float> single_gram_;  // K / unit_
  double unit_ = 0;
};

}  // namespace dtcore::sparse

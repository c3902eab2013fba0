// The Kalman filter, a frame at a time, for frames with gaps and for live data.
//
// With the predicted state N(x, L D L'), the residuals e = y - mean - C x, and K and b of
// frame_model.hpp:
//
//   G = L (1 + D L'K L)^-1      u = G'b      x <- x + L D u      P <- G D L'
//
// The frame's quadratic term is u'D u + sum_j (e - C L D u)[j]^2 / r[j], a sum of squares in which
// nothing cancels. Once the covariance has settled, complete frames skip its update.
#pragma once

#include <memory>

#include "lds/sequences.hpp"
#include "lds/texture.hpp"

namespace dtcore {

// About what this filter, or the smoother for gaps, spends on a frame.
constexpr double frame_flops(double n, double m) { return 2000 + 4 * n * n * (m + 8 * n); }

class FrameFilter {
 public:
  static std::unique_ptr<FrameFilter> of(const Texture& model);
  virtual ~FrameFilter() = default;

  // Goes back to before the first frame.
  virtual void reset() = 0;

  // Takes the next frame, in which NaN is missing, and returns its log-density given those before.
  // `y` is used as scratch. If the density overflows, it throws and leaves the state as it was.
  virtual double update(Column& y) = 0;

  // Writes the state given the frames so far, (n,) and (n, n). Before any, it is N(mu, S).
  virtual void write_state(double* mean, double* covariance) const = 0;

  // Filters sequence i from the start, and returns its log-likelihood. If they are given, `scores`
  // receives a value for each frame, and `means` and `covariances` a state.
  double run(const Sequences& Y, Index i, double* scores = nullptr, double* means = nullptr,
             double* covariances = nullptr);

  const Index n, m;

 protected:
  explicit FrameFilter(const Texture& model) : n(model.n()), m(model.m()) {}
};

}  // namespace dtcore

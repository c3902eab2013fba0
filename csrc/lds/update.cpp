#include "lds/update.hpp"

namespace dtcore {

Texture maximise(Texture model, const Statistics& s, double floor) {
  if (!(s.sequences > 0)) return model;
  const auto floored = [&](const Matrix& P) { return floor_eigenvalues(symmetric(P), floor); };

  const Column x = s.x / s.frames, y = s.y / s.frames;
  const Matrix yx = s.yx - mul_t(s.y, x);
  model.C = divide(yx, s.xx - mul_t(s.x, x));
  model.mean += y - mul(model.C, x);
  const double unexplained = s.yy - s.y.dot(y) - model.C.cwiseProduct(yx).sum();
  model.r = std::max(unexplained / (s.frames * model.m()), floor);

  const double transitions = s.frames - s.sequences;
  if (transitions > 1e-9 * s.frames) {
    model.A = divide(s.lag, s.xx - s.xx_last);
    model.Q = floored((s.xx - s.xx_first - mul_t(model.A, s.lag)) / transitions);
  }

  model.mu = s.x_first / s.sequences;
  model.S = floored(s.xx_first / s.sequences - mul_t(model.mu, model.mu));
  return model;
}

}  // namespace dtcore

#include "lds/update.hpp"

namespace dtcore {
namespace {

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

// Whether float32 sums keep two digits of each variance, which is a difference of larger sums.
// `xx` and `yy` are the mean squares of the states and of a frame. Two digits are enough, because
// the objective is flat at its maximum and so loses only the square of that error.
bool accurate_in_single(const Texture& model, const Column& xx, double yy) {
  if (!(model.r > 1e-15 && model.r < 1e15)) return false;
  const Matrix one = Matrix::Identity(model.n(), model.n());
  // The error in r averages out over many channels.
  const double on_r = std::min(1.0, 30.0 / model.m()) / model.r;
  const Column precision = model.C.colwise().squaredNorm().transpose() * on_r +
                           divide(one, model.Q).diagonal().cwiseAbs() +
                           divide(one, model.S).diagonal().cwiseAbs();
  return xx.cwiseAbs().dot(precision) + yy * on_r < 2e5;
}

}  // namespace

std::vector<Texture> update(const TextureStack& models, const Sequences& Y, const double* weights,
                            const Sources* sources, double floor, const Workers& available) {
  const Index K = models.count, n = models.n;
  const Workers workers = available.sized_for(K * n * n * (500.0 * n + 10 * models.m));
  std::vector<Precision> precision(K, Precision::full);
  // The present models predict where float32 is accurate enough; the new ones are checked below.
  if (!sources && Y.suits_single()) {
    parallel_for(workers, K, [&](Index k, int) {
      const Texture model = models[k];
      const Column xx = model.S.diagonal() + model.mu.cwiseAbs2();
      if (accurate_in_single(model, xx, 0)) precision[k] = Precision::single;
    });
  }
  std::vector<Texture> updated(K);
  while (std::count(precision.begin(), precision.end(), Precision::skip) < K) {
    const auto sums = collect(models, Y, weights, sources, precision, available);
    parallel_for(workers, K, [&](Index k, int) {
      if (precision[k] == Precision::skip) return;
      const Statistics& s = sums[k];
      updated[k] = maximise(models[k], s, floor);
      const bool accurate =
          precision[k] == Precision::full || s.frames == 0 ||
          accurate_in_single(updated[k], s.xx.diagonal() / s.frames, s.yy / s.frames);
      precision[k] = accurate ? Precision::skip : Precision::full;
    });
  }
  return updated;
}

Texture extrapolate(Texture now, const Texture& before, double momentum, double floor) {
  const auto shift = [&](auto& X, const auto& from) { X += momentum * (X - from); };
  const auto stretch = [&](Matrix& P, const Matrix& from) {
    Matrix G = momentum * divide(P - from, P + from);
    G.diagonal().array() += 1;
    P = floor_eigenvalues(symmetric(mul_t(mul(G, P), G)), floor);
  };
  shift(now.A, before.A), shift(now.C, before.C);
  shift(now.mu, before.mu), shift(now.mean, before.mean);
  stretch(now.Q, before.Q), stretch(now.S, before.S);
  now.r = std::max(now.r * std::pow(now.r / before.r, momentum), floor);
  return now;
}

}  // namespace dtcore

#include "lds/update.hpp"

namespace dtcore {
namespace {

void floor_noise(Texture& model, const UpdateRules& rules) {
  if (!model.by_channel()) model.r = std::max(model.r, rules.floor);
  for (Index j = 0; j < model.channel_r.size(); ++j) {
    const double floor = rules.floor * (rules.units ? rules.units[j] : 1);
    model.channel_r[j] = std::max(model.channel_r[j], floor);
  }
}

void regress_frames(Texture& model, const Statistics& s) {
  const Column x = s.x / s.frames, y = s.y / s.frames;
  const Matrix yx = s.yx - mul_t(s.y, x);
  model.C = divide(yx, s.xx - mul_t(s.x, x));
  model.mean += y - mul(model.C, x);
  if (model.by_channel()) {
    const Column explained = s.y.cwiseProduct(y) + model.C.cwiseProduct(yx).rowwise().sum();
    model.channel_r = (s.channel_yy - explained) / s.frames;
  } else {
    model.r = (s.yy - s.y.dot(y) - model.C.cwiseProduct(yx).sum()) / (s.frames * model.m());
  }
}

// A sliver of each missing value counts as a hidden variable, drawn from the present model. That
// is still EM, and a channel that these frames hardly have then keeps its parameters.
void regress_channels(Texture& model, const Statistics& s) {
  constexpr double kSliver = 1e-6;
  const Index n = model.n();
  const Matrix all = augmented(s.xx, s.x, s.frames);
  const Column r = model.variances();
  Column counts(model.m()), unexplained(model.m());  // the latter less the channel's part of yy
  for (Index j = 0; j < model.m(); ++j) {
    Matrix old(1, n + 1), yx(1, n + 1);
    old << model.C.row(j), 0;
    yx << s.yx.row(j), s.y[j];
    const Matrix imagined = kSliver * mul(old, s.unseen[j]);
    const Matrix xx = all - (1 - kSliver) * s.unseen[j], row = divide(yx += imagined, xx);
    model.C.row(j) = row.leftCols(n);
    model.mean[j] += row(0, n);
    counts[j] = xx(n, n);
    unexplained[j] = kSliver * s.unseen[j](n, n) * r[j] + imagined.cwiseProduct(old).sum() -
                     row.cwiseProduct(yx).sum();
  }
  if (model.by_channel()) {
    model.channel_r = (s.channel_yy + unexplained).cwiseQuotient(counts);
  } else {
    model.r = (s.yy + unexplained.sum()) / counts.sum();
  }
}

// The sums over transitions, for the state less some origin.
struct Transitions {
  Matrix before, after, lag;
  double count;

  void regress(Texture& model, double floor) const {
    model.A = divide(lag, before);
    model.Q = floor_eigenvalues(symmetric((after - mul_t(model.A, lag)) / count), floor);
  }
};

// Moves the state's origin to the fixed point of a regression with an intercept, if that leaves
// less noise. A ridge keeps the point within reach where a mode hardly decays.
void move_origin(Texture& model, const Statistics& s, const Transitions& sums, double floor) {
  const Column from = (s.x - s.x_last) / sums.count, to = (s.x - s.x_first) / sums.count;
  const auto about = [&](const Column& d_from, const Column& d_to) {
    const auto moved = [&](const Matrix& X, const Column& a, const Column& da, const Column& b,
                           const Column& db) -> Matrix {
      return X + sums.count * (mul_t(a - da, b - db) - mul_t(a, b));
    };
    return Transitions{moved(sums.before, from, d_from, from, d_from),
                       moved(sums.after, to, d_to, to, d_to),
                       moved(sums.lag, to, d_to, from, d_from), sums.count};
  };
  const Transitions centred = about(from, to);
  const Index n = model.n();
  const Matrix one = Matrix::Identity(n, n), decay = one - divide(centred.lag, centred.before);
  const double ridge = 0.02 * s.sequences / s.frames;
  const Matrix normal = mul(decay.transpose(), decay) + ridge * ridge * one;
  const Column origin = from + divide(mul((to - from).transpose(), decay), normal).transpose();

  Texture moved = model;
  about(origin, origin).regress(moved, floor);
  double log_det_before, log_det_after;
  divide(one, model.Q, &log_det_before);
  divide(one, moved.Q, &log_det_after);
  if (!(log_det_after < log_det_before)) return;
  moved.mean += mul(model.C, origin);
  moved.mu -= origin;
  model = std::move(moved);
}

Texture maximise(Texture model, const Statistics& s, const UpdateRules& rules) {
  if (!(s.sequences > 0)) return model;
  s.unseen.empty() ? regress_frames(model, s) : regress_channels(model, s);
  floor_noise(model, rules);

  if (s.sequences >= rules.starts_per_state * model.n()) {
    model.mu = s.x_first / s.sequences;
    const Matrix S = s.xx_first / s.sequences - mul_t(model.mu, model.mu);
    model.S = floor_eigenvalues(symmetric(S), rules.floor);
  }

  const Transitions sums{s.xx - s.xx_last, s.xx - s.xx_first, s.lag, s.frames - s.sequences};
  if (!(sums.count > 1e-9 * s.frames)) return model;
  if (rules.keep_transition) {
    const Matrix noise = sums.after + mul_t(model.A, mul(model.A, sums.before) - 2 * sums.lag);
    model.Q = floor_eigenvalues(symmetric(noise / sums.count), rules.floor);
  } else {
    sums.regress(model, rules.floor);
    if (rules.series) move_origin(model, s, sums, rules.floor);
  }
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
                            const Sources* sources, const UpdateRules& rules,
                            const Workers& available) {
  const Index K = models.count, n = models.n;
  const Workers workers = available.sized_for(K * n * n * (500.0 * n + 10 * models.m));
  std::vector<Precision> precision(K, Precision::full);
  // The present models predict where float32 is accurate enough; the new ones are checked below.
  if (!sources && !rules.series && !models.by_channel && Y.suits_single()) {
    parallel_for(workers, K, [&](Index k, int) {
      // With no more sequences than states the new S is at its floor, which float32 rarely suits.
      Index members = 0;
      for (Index i = 0; i < Y.count && members <= n; ++i) members += weights[i * K + k] > 0;
      if (members <= n) return;
      const Texture model = models[k];
      const Column xx = model.S.diagonal() + model.mu.cwiseAbs2();
      const double yy = model.C.colwise().squaredNorm().dot(xx) + model.m() * model.r;
      if (accurate_in_single(model, xx, yy)) precision[k] = Precision::single;
    });
  }
  std::vector<Texture> updated(K);
  while (std::count(precision.begin(), precision.end(), Precision::skip) < K) {
    const auto sums = collect(models, Y, weights, sources, precision, available);
    parallel_for(workers, K, [&](Index k, int) {
      if (precision[k] == Precision::skip) return;
      const Statistics& s = sums[k];
      updated[k] = maximise(models[k], s, rules);
      const bool accurate =
          precision[k] == Precision::full || s.frames == 0 ||
          accurate_in_single(updated[k], s.xx.diagonal() / s.frames, s.yy / s.frames);
      precision[k] = accurate ? Precision::skip : Precision::full;
    });
  }
  return updated;
}

Texture extrapolate(Texture now, const Texture& before, double momentum, const UpdateRules& rules) {
  const auto shift = [&](auto& X, const auto& from) { X += momentum * (X - from); };
  const auto stretch = [&](Matrix& P, const Matrix& from) {
    Matrix G = momentum * divide(P - from, P + from);
    G.diagonal().array() += 1;
    P = floor_eigenvalues(symmetric(mul_t(mul(G, P), G)), rules.floor);
  };
  shift(now.A, before.A), shift(now.C, before.C);
  shift(now.mu, before.mu), shift(now.mean, before.mean);
  stretch(now.Q, before.Q), stretch(now.S, before.S);
  const auto grown = [&](double r, double from) { return r * std::pow(r / from, momentum); };
  now.r = grown(now.r, before.r);
  now.channel_r = now.channel_r.binaryExpr(before.channel_r, grown);
  floor_noise(now, rules);
  return now;
}

}  // namespace dtcore

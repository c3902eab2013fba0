#include "lds/filter_plan.hpp"

#include <cmath>

#include "support/parallel.hpp"

namespace dtcore {
namespace {

void append(std::vector<double>& to, const Matrix& values) {
  to.insert(to.end(), values.data(), values.data() + values.size());
}

std::vector<float> narrow(const std::vector<double>& values) {
  return {values.begin(), values.end()};
}

}  // namespace

FilterPlan::FilterPlan(const Texture& model, Index frames, double* covariances)
    : n(model.n()), m(model.m()), q(std::min(n, m)), r(model.r), mean(model.mean) {
  Matrix U, B;
  thin_qr(model.C, U, B);
  state_energy = B.colwise().squaredNorm();
  append(full.Ut, U.transpose());
  append(full.minus_B, -B);
  append(full.A, model.A);
  append(full.mu, model.mu);

  const double noise_log_peak = -0.5 * m * std::log(2 * EIGEN_PI * r);
  const Matrix root_Q = square_root(model.Q);
  Matrix L = square_root(model.S), left, right(q + n, n), filtered, before;
  for (Index t = 0; t < frames; ++t) {
    check_cancelled();
    left = std::sqrt(r) * Matrix::Identity(q + n, q);
    right << mul(B, L), L;
    triangularise(left, right);
    const Matrix root_innovation = left.topRows(q);
    left.topRows(q).setIdentity();
    const Matrix gains = divide(left, root_innovation);
    append(full.steps, gains.topRows(q));
    append(full.steps, gains.bottomRows(n));
    const auto spread = root_innovation.diagonal().array().abs() / std::sqrt(r);
    const double volume = spread.prod();
    steady_log_peak =
        noise_log_peak - (std::isfinite(volume) ? std::log(volume) : spread.log().sum());
    log_peaks.push_back(log_peaks.back() + steady_log_peak);

    filtered.swap(before);
    filtered = mul_t(right.bottomRows(n), right.bottomRows(n));
    const bool steady = t > 0 && settled(filtered, before);
    for (Index at = t; covariances && at < (steady ? frames : t + 1); ++at) {
      std::copy_n(filtered.data(), n * n, covariances + at * n * n);
    }
    if (steady) break;

    Matrix moved = mul(model.A, right.bottomRows(n));
    L = root_Q;
    triangularise(L, moved);
  }
  single = {narrow(full.Ut), narrow(full.minus_B), narrow(full.A), narrow(full.mu),
            narrow(full.steps)};
}

}  // namespace dtcore

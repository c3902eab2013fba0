#include "lds/filter_plan.hpp"

#include <cmath>

#include "support/parallel.hpp"

namespace dtcore {

FilterPlan::FilterPlan(Texture model, Index frames, double* covariances)
    : A(model.A), gains(model.whiten()), mu(model.mu), mean(model.mean), r(model.r) {
  const Index n = model.n(), m = model.m(), q = std::min(n, m);
  Matrix U, B;
  thin_qr(model.C, U, B);
  Ut = U.transpose();
  minus_B = -B;

  const double noise_log_normalizer = -0.5 * m * std::log(2 * EIGEN_PI * r) + log_jacobian(gains);
  const Matrix root_Q = square_root(model.Q);
  Matrix L = square_root(model.S), left, right(q + n, n), filtered, before;
  for (Index t = 0; t < frames; ++t) {
    check_cancelled();
    check_plan_size(t * (8.0 * q * (q + n) + 100));
    left = std::sqrt(r) * Matrix::Identity(q + n, q);
    right << mul(B, L), L;
    triangularise(left, right);
    const Matrix root_innovation = left.topRows(q);
    left.topRows(q).setIdentity();
    double half_log_det;
    const Matrix solved =
        divide(left, root_innovation / std::sqrt(r), &half_log_det) / std::sqrt(r);
    steps.push_back({solved.topRows(q).transpose(), solved.bottomRows(n)});
    steady_log_normalizer = noise_log_normalizer - half_log_det;
    log_normalizers.push_back(log_normalizers.back() + steady_log_normalizer);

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
}

}  // namespace dtcore

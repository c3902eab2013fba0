#include "lds/information_plan.hpp"

#include <cmath>

namespace dtcore {
namespace {

// n channels whose rows of C are far from dependent, by elimination with partial pivoting.
std::vector<Index> pivot_channels(Matrix C) {
  std::vector<Index> channels(C.cols());
  for (Index j = 0; j < C.cols(); ++j) {
    Index& pivot = channels[j];
    if (!(C.col(j).cwiseAbs().maxCoeff(&pivot) > 0)) return {};
    for (Index k = j + 1; k < C.cols(); ++k) {
      C.col(k) -= C(pivot, k) / C(pivot, j) * C.col(j);
      C(pivot, k) = 0;
    }
  }
  return channels;
}

// Changes the state basis so that the rows `unit` of C are the identity, where that saves work and
// is well conditioned. Returns the condition number of the change.
double reduce_to_echelon(Texture& model, std::vector<Index>& unit) {
  const Index n = model.n();
  if (n > model.m() || 20 * n < model.m() || (unit = pivot_channels(model.C)).empty()) return 1;
  const Matrix G = model.C(unit, Eigen::all), inverse = divide(Matrix::Identity(n, n), G);
  const double condition_number = G.norm() * inverse.norm();
  if (!(condition_number < 1e3 * n)) {
    unit.clear();
    return 1;
  }
  model.A = mul(mul(G, model.A), inverse);
  model.C = mul(model.C, inverse);
  model.Q = symmetric(mul_t(mul(G, model.Q), G));
  model.mu = mul(G, model.mu);
  model.S = symmetric(mul_t(mul(G, model.S), G));
  return condition_number;
}

}  // namespace

InformationPlan::InformationPlan(Texture model, const std::vector<Index>& lengths)
    : gains(model.whiten()) {
  const double condition_number = reduce_to_echelon(model, unit);
  tabulate(SmootherPlan(std::move(model), lengths.back()), lengths, condition_number);
}

// Whitening changes none of the plan's steps, but only C and the mean.
InformationPlan::InformationPlan(const SmootherPlan& plan, const std::vector<Index>& lengths)
    : gains(plan.model.channel_r.cwiseSqrt().cwiseInverse()) {
  tabulate(plan, lengths, 1);
}

void InformationPlan::tabulate(const SmootherPlan& plan, const std::vector<Index>& lengths,
                               double condition_number) {
  const Index m = plan.model.m();
  const bool is_white = !plan.model.by_channel();
  n = plan.model.n();
  r = plan.model.r;
  mean = is_white ? plan.model.mean : plan.model.mean.cwiseProduct(gains);
  mean_energy = mean.squaredNorm();
  projected_mean = r * mul(plan.Ct, plan.model.mean);
  steps_ = plan.planned();
  std::vector<bool> is_unit(m);
  for (Index channel : unit) is_unit[channel] = true;
  auto& all = std::get<std::vector<double>>(numbers_);
  all.reserve(n * (m + 2 * n * steps_ + n + 1));
  prefer_large_pages(all.data(), all.capacity() * sizeof(double));
  all.resize(n * (m - unit.size()));
  dense.reserve(m);
  for (Index channel = 0; channel < m; ++channel) {
    if (is_unit[channel]) continue;
    double* column = &all[n * dense.size()];
    const double gain = is_white ? 1 : gains[channel];
    for (Index i = 0; i < n; ++i) column[i] = gain * plan.model.C(channel, i);
    dense.push_back(channel);
  }
  // The kernel works on r a, so that its values have the size of the data.
  const auto append_root = [&](const Matrix& E) { append(all, square_root(E / r).transpose()); };

  const double noise_log_normalizer = -0.5 * m * std::log(2 * EIGEN_PI * r) + log_jacobian(gains);
  std::vector<double> log_dets{0};  // over the steps so far
  for (Index left = 1; left <= steps_; ++left) {
    const auto& into = plan.step(left);
    append(all, into.Ft);
    append_root(into.E);
    log_dets.push_back(log_dets.back() + into.log_det);
  }
  const Rounding rounding(plan, lengths.back(), condition_number);
  for (Index length : lengths) {
    const auto first = plan.start(length);
    const Index known = std::min(length - 1, steps_);
    const double log_det =
        first.log_det + log_dets[known] + (length - 1 - known) * plan.step(length).log_det;
    starts[length] = {static_cast<Index>(all.size()), length * noise_log_normalizer - 0.5 * log_det,
                      plan.model.mu.dot(Column(mul(plan.step(length).I, first.x))),
                      rounding.starting(plan, length, first)};
    append_root(first.E);
    append(all, 2 * first.x);
  }
  std::get<std::vector<float>>(numbers_).assign(all.begin(), all.end());
}

}  // namespace dtcore

#include "lds/rounding.hpp"

namespace dtcore {
namespace {

// The squared size of the terms that make up each entry of a, for data of unit energy.
Column size_at(const SmootherPlan& plan, Index left) {
  Column size = plan.step(left).I.diagonal();
  if (left == 1) return size;
  const auto& later = plan.step(left - 1);
  for (Index j = 0; j < size.size(); ++j) size += later.I(j, j) * later.Ft.col(j).cwiseAbs2();
  return size;
}

// sum_i P(i, i) P^-1(i, i), which is n for a diagonal P and infinite for a singular one.
double inflation(const Matrix& P) {
  const Matrix inverse = divide(Matrix::Identity(P.rows(), P.rows()), P);
  const double sum = P.diagonal().cwiseProduct(inverse.diagonal()).cwiseAbs().sum();
  return std::isfinite(sum) ? sum : kInfinity;
}

}  // namespace

Rounding::Rounding(const SmootherPlan& plan, Index length, double condition_number)
    : start_inflation_(inflation(plan.model.S)), condition_number_(condition_number) {
  const double inflated = inflation(plan.model.Q);
  Column x = plan.start(length).x, size = size_at(plan, length);
  plan.covariances({{length, 1.0}}, [&](Index left, const Matrix& H, const Matrix&) {
    if (left == length) return;
    const auto& into = plan.step(left);
    if (left <= plan.planned()) size = size_at(plan, left);
    double gain = 0;
    for (Index i = 0; i < size.size(); ++i) {
      const double memory = H(i, i) < length * into.E(i, i) ? H(i, i) / into.E(i, i) : length;
      gain += H(i, i) * size[i] * memory;
    }
    gain_ = std::max(gain_, gain);
    stiffness_ = std::max(stiffness_, std::min(inflated, plan.model.Q.diagonal().dot(size)));
    x = mul(into.F, x);
    path_ += x.cwiseAbs2().dot(size);
  });
}

Rounding Rounding::starting(const SmootherPlan& plan, Index length,
                            const SmootherPlan::Start& start) const {
  const Column size = size_at(plan, length);
  const double n = size.size(), m = plan.model.m();
  Rounding r = *this;
  r.stiffness_ =
      std::max(stiffness_, std::min(start_inflation_, plan.model.S.diagonal().dot(size)));
  r.gain_ = std::max(gain_, start.E.diagonal().dot(size));
  r.path_ += (start.x.cwiseProduct(plan.model.mu).cwiseAbs() + start.x.cwiseAbs2()).dot(size);
  // Many states average their errors out, and a sum over the channels is a random walk.
  const double walk = 1 + 0.03 * std::sqrt(m + length);
  r.kernel_ =
      walk * (0.5 + 0.5 * std::sqrt(r.gain_ / n)) * (0.3 + 2 / std::min(n, m)) * (n < m ? 1 : 2);
  r.linear_ = 10 * r.gain_ / n;
  r.mixed_ = 2 * condition_number_;
  r.states_ = n * length;
  return r;
}

}  // namespace dtcore

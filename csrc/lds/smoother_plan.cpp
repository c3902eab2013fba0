#include "lds/smoother_plan.hpp"

#include "support/parallel.hpp"

namespace dtcore {
namespace {

// For a state with prior covariance P that meets the information I: [P; X'] (1 + I P)^-1.
Matrix condition(const Matrix& P, const Matrix& I, const MatrixRef& X, double& log_volume) {
  Matrix stacked(P.rows() + X.cols(), P.rows()), M = mul(I, P);
  stacked << P, X.transpose();
  M.diagonal().array() += 1;
  return divide(stacked, M, &log_volume);
}

}  // namespace

SmootherPlan::SmootherPlan(Texture texture, Index frames)
    : model(std::move(texture)), Ct(model.C.transpose() / model.r), K(symmetric(mul(Ct, model.C))) {
  const Index n = model.n();
  Matrix I = K;
  for (Index left = 1; left <= frames; ++left) {
    check_cancelled();
    double log_volume;
    const Matrix solved = condition(model.Q, I, model.A, log_volume);
    const auto Ft = solved.bottomRows(n);
    steps_.push_back({I, Ft.transpose(), Ft, symmetric(solved.topRows(n)), log_volume});
    I = K + symmetric(mul(Ft, mul(I, model.A)));
    if (settled(I, steps_.back().I)) break;
  }
}

SmootherPlan::Start SmootherPlan::start(Index length) const {
  double log_volume;
  const Matrix solved = condition(model.S, step(length).I, model.mu, log_volume);
  return {symmetric(solved.topRows(model.n())), solved.bottomRows(1).transpose(), log_volume};
}

void SmootherPlan::covariances(const LengthWeights& weights, const Visitor& visit) const {
  const Index n = model.n();
  Matrix H = Matrix::Zero(n, n), cross = H;
  double running = 0;  // the weight of the sequences that have begun
  bool steady = false;
  auto next = weights.rbegin();
  for (Index left = next->first; left >= 1; --left) {
    if (left % 1024 == 0) check_cancelled();
    const bool begins = next != weights.rend() && next->first == left;
    if (begins || !steady || left < static_cast<Index>(steps_.size())) {
      const Step& into = step(left);
      cross = mul(into.F, H);
      Matrix moved = symmetric(mul(cross, into.Ft)) + running * into.E;
      if (begins) {
        moved += next->second * start(left).E;
        running += next++->second;
      }
      steady = !begins && settled(moved, H);
      H.swap(moved);
    }
    visit(left, H, cross);
  }
}

std::vector<Matrix> SmootherPlan::covariances(Index length) const {
  std::vector<Matrix> all;
  covariances({{length, 1.0}}, [&](Index, const Matrix& H, const Matrix&) { all.push_back(H); });
  return all;
}

}  // namespace dtcore

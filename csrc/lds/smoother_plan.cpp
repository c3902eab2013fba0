#include "lds/smoother_plan.hpp"

#include "support/parallel.hpp"

namespace dtcore {

SmootherPlan::Prior::Prior(const Matrix& P, const MatrixRef& X, const Matrix& K) {
  const Column d = factor_ldl(P, pivot_weights_for(K), L);
  DLt = d.asDiagonal() * L.transpose();
  solved = divide(X.transpose(), L.transpose()).transpose();
}

auto SmootherPlan::Prior::condition(const Matrix& I) const -> Posterior {
  Matrix M = mul(DLt, mul(I, L));
  M.diagonal().array() += 1;
  double log_det;
  const Matrix left = divide(L, M, &log_det);
  return {symmetric(mul(left, DLt)), mul(left, solved), log_det};
}

SmootherPlan::SmootherPlan(Texture texture, Index frames)
    : model(std::move(texture)),
      Ct(model.C.transpose().array().rowwise() / model.variances().transpose().array()),
      K(symmetric(mul(Ct, model.C))),
      first_(model.S, model.mu, K) {
  const Prior noise(model.Q, model.A, K);
  Matrix I = K;
  for (Index left = 1; left <= frames; ++left) {
    check_cancelled();
    check_plan_size(left * (32.0 * I.size() + 200));
    auto [E, F, log_det] = noise.condition(I);
    Matrix Ft = F.transpose(), earlier = symmetric(mul(Ft, mul(I, model.A)));
    earlier += K;
    // Convergence is geometric, so a quarter more steps take it to the last digit.
    if (frames > left + left / 4 + 1 && settled(earlier, I)) frames = left + left / 4 + 1;
    steps_.push_back({std::move(I), std::move(F), std::move(Ft), std::move(E), log_det});
    I = std::move(earlier);
  }
}

SmootherPlan::Start SmootherPlan::start(Index length) const {
  auto [E, x, log_det] = first_.condition(step(length).I);
  return {std::move(E), x, log_det};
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
    if (begins || !steady || left < planned()) {
      const Step& into = step(left);
      cross = mul(into.F, H);
      Matrix moved = symmetric(mul(cross, into.Ft));
      moved += running * into.E;
      if (begins) {
        moved += next->second * start(left).E;
        running += next++->second;
      }
      steady = !begins && left > planned() && settled(moved, H);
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

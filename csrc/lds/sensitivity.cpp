#include "lds/sensitivity.hpp"

namespace dtcore {
namespace {

// Weighted sums over the sources, for one frame. Each is named after its product.
struct Pooled {
  explicit Pooled(Index n) : WQW(Matrix::Zero(n, n)), JPJ(WQW), UV(WQW), VX(WQW), UJ(WQW) {}
  Matrix WQW, JPJ, UV, VX, UJ;  // JPJ is (J P + X) J' + J X'
};

// Adds the terms that involve the matrices of one source.
void add_source(const SmootherPlan& plan, const std::vector<Matrix>& H, const Texture& b, double w,
                std::vector<Pooled>& pooled, Statistics& sums) {
  const Index T = H.size(), n = plan.model.n();
  const Matrix M = mul(plan.Ct, b.C);
  std::vector<Matrix> V(T);
  Matrix W = M;
  for (Index t = T - 1; t >= 0; --t) {
    V[t] = mul(H[t], W);
    if (t == 0) break;
    pooled[t].WQW += w * mul_t(mul(W, b.Q), W);
    W = M + mul(plan.step(T - t).Ft, mul(W, b.A));
  }
  Matrix P = b.S, X = Matrix::Zero(n, b.n()), sum_U = X, sum_P = Matrix::Zero(b.n(), b.n());
  for (Index t = 0; t < T; ++t) {
    const Matrix U = mul(V[t], P) + X;
    pooled[t].UV += w * mul_t(U, V[t]);
    pooled[t].VX += w * mul_t(V[t], X);
    sum_U += U;
    sum_P += P;
    if (t == T - 1) break;
    const Matrix J = mul(H[t], M), ahead = mul(J, P) + X;
    pooled[t].UJ += w * mul_t(U, J);
    pooled[t].JPJ += w * (mul_t(ahead, J) + mul_t(J, X));
    sums.lag += w * mul_t(mul(V[t + 1], b.A), U);
    X = mul_t(mul(plan.step(T - t - 1).F, ahead), b.A);
    P = mul_t(mul(b.A, P), b.A) + b.Q;
  }
  sums.yx += w * mul_t(b.C, sum_U);
  const Matrix signal = mul(b.C, sum_P);
  const double noise = b.by_channel() ? T * b.channel_r.sum() : T * b.m() * b.r;
  sums.yy += w * (signal.cwiseProduct(b.C).sum() + noise);
  if (sums.channel_yy.size() == 0) return;
  sums.channel_yy += w * (signal.cwiseProduct(b.C).rowwise().sum() + T * b.variances());
}

}  // namespace

void add_sensitivity(const SmootherPlan& plan, const Sources& sources,
                     const std::vector<WeightedSource>& members, Statistics& sums) {
  const Index T = sources.frames, n = plan.model.n();
  const std::vector<Matrix> H = plan.covariances(T);
  std::vector<Pooled> pooled(T, Pooled(n));
  const bool by_channel = plan.model.by_channel() || sources.stack.by_channel;
  const Column r = plan.model.variances();
  Column noise = Column::Zero(by_channel ? r.size() : 1);  // the weighted sum of r_b / r
  for (const auto& [index, weight] : members) {
    check_cancelled();
    add_source(plan, H, sources.stack[index], weight, pooled, sums);
    for (Index j = 0; j < noise.size(); ++j) {
      noise[j] += weight * sources.stack.variance(index, j) / r[j];
    }
  }

  const auto noisy = [&](const Matrix& X) -> Matrix {
    return by_channel ? Matrix(noise.asDiagonal() * X) : noise[0] * X;
  };
  const Matrix R = by_channel ? symmetric(mul(plan.Ct, noisy(plan.model.C))) : noisy(plan.K);
  std::vector<Matrix> Omega(T, R);
  for (Index t = T - 1; t > 0; --t) {
    const auto& step = plan.step(T - t);
    const Matrix OF = mul(pooled[t].WQW + Omega[t], step.F);
    Omega[t - 1] += mul(step.Ft, OF);
    sums.lag += mul(mul(H[t], OF), H[t - 1]);
  }
  Matrix Y = Matrix::Zero(n, n), sum_H = Y;
  for (Index t = 0; t < T; ++t) {
    const Matrix Z = pooled[t].VX + Y;
    const Matrix chi = symmetric(pooled[t].UV + Z + mul(mul(H[t], Omega[t]), H[t]));
    sums.xx += chi;
    sum_H += H[t];
    if (t == 0) sums.xx_first += chi;
    if (t == T - 1) {
      sums.xx_last += chi;
      break;
    }
    const auto& step = plan.step(T - t - 1);
    const Matrix HRH = mul(mul(H[t], R), H[t]);
    sums.lag += mul_t(step.F, pooled[t].UJ + Z + HRH);
    Y = mul(mul(step.F, pooled[t].JPJ + Y + HRH), step.Ft);
  }
  sums.yx += noisy(mul(plan.model.C, sum_H));
}

}  // namespace dtcore

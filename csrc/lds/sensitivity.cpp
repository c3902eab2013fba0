#include "lds/sensitivity.hpp"

#include "lds/source_panel.hpp"

namespace dtcore {
namespace {

// Weighted sums over the sources, for one frame. Each is named after its product, in which the last
// factor is transposed. G is W[t+1] A_b, and B is J P + 2 X.
struct Pooled {
  explicit Pooled(Index n) : WQW(Matrix::Zero(n, n)), WX(WQW), UM(WQW), UG(WQW), BM(WQW) {}
  Matrix WQW, WX, UM, UG, BM;
};

// Adds the terms that involve the matrices of a panel's sources. Those that are pooled are
// quadratic in M, so M is multiplied by the root of the weight.
void add_sources(const SmootherPlan& plan, const std::vector<Matrix>& H, const SourcePanel& source,
                 Lane weight, Buffer<Lane>& memory, std::vector<Pooled>& pooled, Statistics& sums) {
  const Index T = H.size(), n = plan.model.n(), b = source.n, m = source.m, size = n * b;
  Lane *all_W = memory.reserve((2 * T + 5) * size + std::max(n, m) * n), *all_G = all_W + T * size;
  Lane *X = all_G + T * size, *U = X + size, *sum_U = U + size, *ahead = sum_U + size;
  Lane *part = ahead + size, *outer = part + size, *M = all_W + (T - 1) * size;
  const auto by_model = [&](const Matrix& left, const Lane* right, Lane* out, const Lane* base) {
    multiply(n, b, n, left.data(), plain(right, n), out, base);
  };
  const auto pool = [&](const Lane* left, const Lane* right, Matrix& total) {
    multiply(n, n, b, left, transposed(right, n), outer);
    add_pooled(outer, total);
  };

  Lane root;
  for (int l = 0; l < kSourceLanes; ++l) root[l] = std::sqrt(weight[l]);
  multiply(n, b, m, plan.Ct.data(), transposed(source.Ct, b), M);
  for (Index i = 0; i < size; ++i) M[i] *= root;
  for (Index t = T - 1; t > 0; --t) {
    Lane *W = all_W + t * size, *G = all_G + (t - 1) * size;
    multiply(n, b, b, W, plain(source.Q, b), part);
    pool(part, W, pooled[t].WQW);
    multiply(n, b, b, W, plain(source.A, b), G);
    by_model(plan.step(T - t).Ft, G, W - size, M);
  }

  std::fill_n(X, size, Lane{});
  std::fill_n(sum_U, size, Lane{});
  for (Index t = 0; t < T; ++t) {
    const Lane* W = all_W + t * size;
    multiply(n, b, b, W, plain(source.P(t), b), part);
    by_model(H[t], part, U, X);
    for (Index i = 0; i < size; ++i) sum_U[i] += U[i] * root;
    pool(U, M, pooled[t].UM);
    if (t > 0) pool(W, X, pooled[t].WX);
    if (t == T - 1) break;
    pool(U, all_G + t * size, pooled[t].UG);
    multiply(n, b, b, M, plain(source.P(t), b), part);
    by_model(H[t], part, ahead, X);
    for (Index i = 0; i < size; ++i) X[i] += ahead[i];
    pool(X, M, pooled[t].BM);
    by_model(plan.step(T - t - 1).F, ahead, part, nullptr);
    multiply(n, b, b, part, transposed(source.A, b), X);
  }
  Matrix xy = Matrix::Zero(n, m);
  multiply(n, m, b, sum_U, plain(source.Ct, b), outer);
  add_pooled(outer, xy);
  sums.yx += xy.transpose();
  sums.yy += sum_lanes(weight * source.total);
  for (Index j = 0; j < sums.channel_yy.size(); ++j) {
    sums.channel_yy[j] += sum_lanes(weight * source.channel_total[j]);
  }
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
  SourcePanel panel;
  Buffer<Lane> memory;
  for (Index first = 0, total = members.size(); first < total; first += kSourceLanes) {
    check_cancelled();
    const Index count = std::min<Index>(kSourceLanes, total - first);
    Index index[kSourceLanes];
    Lane weight{};
    for (Index l = 0; l < count; ++l) {
      index[l] = members[first + l].index;
      weight[l] = members[first + l].weight;
    }
    panel.pack(sources, index, count, by_channel);
    add_sources(plan, H, panel, weight, memory, pooled, sums);
  }
  for (const auto& [index, weight] : members) {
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
    const auto& [WQW, WX, UM, UG, BM] = pooled[t];
    Matrix UW = UM + mul(H[t], Omega[t]);  // with the noise's part, which H multiplies too
    if (t < T - 1) UW += mul(UG, plan.step(T - t - 1).F);
    const Matrix Z = mul(H[t], WX) + Y, chi = symmetric(mul(UW, H[t]) + Z);
    sums.xx += chi;
    sum_H += H[t];
    if (t == 0) sums.xx_first += chi;
    if (t == T - 1) {
      sums.xx_last += chi;
      break;
    }
    const auto& step = plan.step(T - t - 1);
    const Matrix HR = mul(H[t], R);
    sums.lag += mul_t(step.F, mul(UM + HR, H[t]) + Z) + mul_t(H[t + 1], UG);
    Y = mul(mul(step.F, symmetric(mul(BM + HR, H[t])) + Y), step.Ft);
  }
  sums.yx += noisy(mul(plan.model.C, sum_H));
}

}  // namespace dtcore

#include "lds/expectation.hpp"

#include <limits>

#include "lds/panel.hpp"
#include "lds/smoother_plan.hpp"

namespace dtcore {
namespace {

constexpr int kSourceLanes = kWidth<double>;
using V = Vector<double>;

// out (rows, columns) = a b, for column-major a and row-major b. a has scalars or lanes.
// Only the layout of the result differs between the uses, and `out` decides that.
template <class Left, class Out>
__attribute__((noinline)) void multiply(Index rows, Index columns, Index depth, const Left* a,
                                        const V* b, Out out) {
  product(
      rows, columns, depth, coefficients(a, rows),
      [=](Index k, Index j) DTCORE_LAMBDA { return b[k * columns + j]; }, out);
}

auto into(V* out, Index row_stride, Index column_stride) {
  return [=](Index i, Index j, V v) DTCORE_LAMBDA { out[i * row_stride + j * column_stride] = v; };
}

struct Model {
  SmootherPlan plan;
  std::vector<Matrix> H;
  double noise_gain = 0;  // sum_t <H[t], K> / r
};

// A source in each lane. Matrices are row-major unless their name ends in t.
class SourcePanel {
 public:
  void pack(const Sources& sources, Index first) {
    const TextureStack& stack = sources.stack;
    const Index b = b_ = stack.n, m = m_ = stack.m, T = sources.frames;
    A_ = memory_.reserve((T + 4) * b * b + m * b);
    V *At = A_ + b * b, *Q = At + b * b, *moved = Q + b * b;
    C_ = moved + b * b;
    P_ = C_ + m * b;
    for (int l = 0; l < kSourceLanes; ++l) {
      const Index k = sources.index[std::min(first + l, sources.count - 1)];
      for (Index i = 0; i < b; ++i) {
        for (Index j = 0; j < b; ++j) {
          const Index at = (k * b + i) * b + j;
          A_[i * b + j][l] = At[j * b + i][l] = stack.A[at];
          Q[i * b + j][l] = stack.Q[at];
          P_[i * b + j][l] = stack.S[at];
        }
      }
      for (Index i = 0; i < m * b; ++i) C_[i][l] = stack.C[k * m * b + i];
      r_[l] = stack.r[k];
    }
    for (V* P = P_; P < P_ + (T - 1) * b * b; P += b * b) {
      multiply(b, b, b, At, P, into(moved, 1, b));
      multiply(b, b, b, moved, At, into(P + b * b, b, 1));
      for (Index i = 0; i < b * b; ++i) P[b * b + i] += Q[i];
    }
    multiply(b, b, m, C_, C_, into(moved, b, 1));
    total_ = static_cast<double>(T * m) * r_;
    for (Index t = 0; t < T; ++t) {
      for (Index i = 0; i < b * b; ++i) total_ += moved[i] * P_[t * b * b + i];
    }
  }

  V penalty(const Model& model) {
    const Index n = model.plan.model.n(), b = b_, T = model.H.size();
    V *Mt = scratch_.reserve(5 * n * b), *Wt = Mt + n * b, *twice = Wt + n * b;
    V *MP = twice + n * b, *WA = MP + n * b;  // twice = 2 W - M
    multiply(n, b, m_, model.plan.Ct.data(), C_, [=](Index i, Index j, V v) DTCORE_LAMBDA {
      Mt[j * n + i] = Wt[j * n + i] = twice[i * b + j] = v;
    });
    V explained = model.noise_gain * r_;
    for (Index t = T - 1; t >= 0; --t) {
      multiply(n, b, b, Mt, P_ + t * b * b, into(MP, b, 1));
      multiply(n, b, n, model.H[t].data(), twice,
               [=](Index i, Index j, V v) DTCORE_LAMBDA { MP[i * b + j] *= v; });
      explained += sum(MP, n * b);
      if (t == 0) break;
      multiply(n, b, b, Wt, A_, into(WA, b, 1));
      multiply(n, b, n, model.plan.step(T - t).Ft.data(), WA,
               [=](Index i, Index j, V v)
                   DTCORE_LAMBDA { twice[i * b + j] = v + (Wt[j * n + i] = Mt[j * n + i] + v); });
    }
    return 0.5 * (total_ / model.plan.model.r - explained);
  }

 private:
  static V sum(const V* terms, Index count) {
    V parts[4] = {};
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      for (int part = 0; part < 4; ++part) parts[part] += terms[i + part];
    }
    for (; i < count; ++i) parts[0] += terms[i];
    return parts[0] + parts[1] + parts[2] + parts[3];
  }

  Buffer<V> memory_, scratch_;
  Index b_, m_;  // the sources' states and channels
  V *A_, *C_, *P_, r_, total_;
};

}  // namespace

void subtract_spread(const TextureStack& stack, const Sources& sources, const Workers& available,
                     double* scores) {
  const Index K = stack.count, T = sources.frames, n = std::max(stack.n, sources.stack.n);
  const Workers workers = available.sized_for(8.0 * sources.count * K * T * n * n * n);
  std::vector<Model> models(K);
  parallel_for(workers, K, [&](Index k, int) {
    auto& [plan, H, noise_gain] = models[k];
    plan = SmootherPlan(stack[k], T);
    H = plan.covariances(T);
    for (const Matrix& each : H) noise_gain += each.cwiseProduct(plan.K).sum() / plan.model.r;
  });

  std::vector<SourcePanel> panels(workers.count);
  parallel_for(workers, ceil_div(sources.count, kSourceLanes), [&](Index task, int worker) {
    const Index first = task * kSourceLanes;
    const Index count = std::min<Index>(kSourceLanes, sources.count - first);
    panels[worker].pack(sources, first);
    for (Index k = 0; k < K; ++k) {
      double* score = scores + first * K + k;
      bool wanted = false;
      for (Index l = 0; l < count; ++l) {
        wanted |= score[l * K] != -std::numeric_limits<double>::infinity();
      }
      if (!wanted) continue;
      check_cancelled();
      const V penalty = panels[worker].penalty(models[k]);
      for (Index l = 0; l < count; ++l) score[l * K] -= penalty[l];
    }
  });
}

}  // namespace dtcore

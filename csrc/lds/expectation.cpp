#include "lds/expectation.hpp"

#include <numeric>
#include <stdexcept>

#include "lds/filter_plan.hpp"
#include "lds/panel.hpp"

namespace dtcore {
namespace {

constexpr int kSourceLanes = kWidth<double>;
using V = Vector<double>;
using Model = TraceTerms::Model;

// out (rows, columns) = a b, for column-major a and row-major b and out. a has scalars or lanes.
template <class Left>
DTCORE_NOINLINE void multiply(Index rows, Index columns, Index depth, const Left* a, const V* b,
                              V* out) {
  product(
      rows, columns, depth, coefficients(a, rows),
      [=](Index k, Index j) DTCORE_LAMBDA { return b[k * columns + j]; },
      [=](Index i, Index j, V v) DTCORE_LAMBDA { out[i * columns + j] = v; });
}

V dot(const V* a, const V* b, Index count) {
  V parts[4] = {};
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int part = 0; part < 4; ++part) parts[part] += a[i + part] * b[i + part];
  }
  for (; i < count; ++i) parts[0] += a[i] * b[i];
  return parts[0] + parts[1] + parts[2] + parts[3];
}

void transpose(Index rows, Index columns, const V* from, V* to) {
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) to[j * rows + i] = from[i * columns + j];
  }
}

// A source in each lane. Matrices are row-major unless their name ends in t.
class SourcePanel {
 public:
  void pack(const Sources& sources, const std::vector<Index>& members, bool by_channel) {
    by_channel_ = by_channel;
    const TextureStack& stack = sources.stack;
    const Index b = b_ = stack.n, m = m_ = stack.m, T = sources.frames;
    A_ = memory_.reserve((T + 5) * b * b + m * b);
    Q_ = A_ + b * b, sum_P_ = Q_ + b * b;
    V *At = sum_P_ + b * b, *moved = At + b * b;
    C_ = moved + b * b, P_ = C_ + m * b;
    if (by_channel_) channel_r_ = channels_.reserve(m * (b + 2)), channel_total_ = channel_r_ + m;
    for (int l = 0; l < kSourceLanes; ++l) {
      const Index k = sources.index[members[std::min<Index>(l, members.size() - 1)]];
      for (Index i = 0; i < b; ++i) {
        for (Index j = 0; j < b; ++j) {
          const Index at = (k * b + i) * b + j;
          A_[i * b + j][l] = At[j * b + i][l] = stack.A[at];
          Q_[i * b + j][l] = stack.Q[at];
          P_[i * b + j][l] = stack.S[at];
        }
      }
      for (Index i = 0; i < m * b; ++i) C_[i][l] = stack.C[k * m * b + i];
      r_[l] = stack.variance(k, 0);
      for (Index j = 0; by_channel_ && j < m; ++j) channel_r_[j][l] = stack.variance(k, j);
    }
    std::copy_n(P_, b * b, sum_P_);
    for (V *P = P_, *next = P + b * b; P < P_ + (T - 1) * b * b; P = next, next += b * b) {
      multiply(b, b, b, P, At, moved);
      multiply(b, b, b, At, moved, next);
      for (Index i = 0; i < b * b; ++i) sum_P_[i] += next[i] += Q_[i];
    }
    multiply(b, b, m, C_, C_, moved);
    total_ = static_cast<double>(T * m) * r_ + dot(moved, sum_P_, b * b);
    for (Index j = 0; by_channel_ && j < m; ++j) {
      V* row = channel_total_ + m;
      multiply(1, b, b, C_ + j * b, sum_P_, row);
      channel_total_[j] = static_cast<double>(T) * channel_r_[j] + dot(row, C_ + j * b, b);
    }
  }

  V trace_term(const Model& model) {
    const Index n = model.plan.model.n(), b = b_, T = model.H.size(), size = n * b;
    V *M = scratch_.reserve(6 * size), *Mt = M + size, *Wt = Mt + size;
    V *twice = Wt + size, *left = twice + size, *right = left + size;  // twice = 2 W - M
    multiply(n, b, m_, model.plan.Ct.data(), C_, M);
    transpose(n, b, M, Mt);
    std::copy_n(Mt, size, Wt);
    std::copy_n(M, size, twice);
    V explained = noise_term(model);
    for (Index t = T - 1; t >= 0; --t) {
      multiply(n, b, n, model.H[t].data(), twice, left);
      multiply(n, b, b, Mt, P_ + t * b * b, right);
      explained += dot(left, right, size);
      if (t == 0) break;
      multiply(n, b, b, Wt, A_, left);
      multiply(n, b, n, model.plan.step(T - t).Ft.data(), left, right);
      for (Index i = 0; i < size; ++i) twice[i] = right[i] + (left[i] = M[i] + right[i]);
      transpose(n, b, left, Wt);
    }
    return 0.5 * (total(model) / model.plan.model.r - explained);
  }

  V bound(const Model& model) {
    constexpr double kRounding = 1e-9;
    const Index q = model.Ut.rows(), b = b_, size = q * b;
    V *Z = scratch_.reserve(4 * size), *Zt = Z + size, *left = Zt + size, *right = left + size;
    multiply(q, b, m_, model.Ut.data(), C_, Z);
    transpose(q, b, Z, Zt);
    multiply(q, b, b, Zt, sum_P_, right);
    const V outside = ((1 - kRounding) * total(model) - dot(Z, right, size)) / model.plan.model.r;
    multiply(q, b, q, model.G.data(), Z, left);
    multiply(q, b, b, Zt, Q_, right);
    return 0.5 * (outside - noise_term(model) + dot(left, right, size));
  }

 private:
  // The sum of the sources' variances, in the channels as the model whitens them.
  V total(const Model& model) const {
    if (!by_channel_) return total_;
    const Texture& texture = model.plan.model;
    V sum{};
    for (Index j = 0; j < m_; ++j) {
      sum += channel_total_[j] * (texture.by_channel() ? 1 / texture.channel_r[j] : 1);
    }
    return sum;
  }

  // sum_t <H[t], R>
  V noise_term(const Model& model) const {
    if (!by_channel_) return model.noise_gain * r_;
    V sum{};
    for (Index j = 0; j < m_; ++j) sum += model.channel_gains[j] * channel_r_[j];
    return sum;
  }

  bool by_channel_;
  Buffer<V> memory_, scratch_, channels_;
  V *channel_r_ = nullptr, *channel_total_ = nullptr;
  Index b_, m_;  // the sources' states and channels
  V *A_, *C_, *Q_, *P_, *sum_P_, r_, total_;
};

}  // namespace

TraceTerms::TraceTerms(const TextureStack& stack, Index T, bool bounded, const Workers& workers)
    : models_(stack.count) {
  const double flops = 100.0 * stack.count * T * stack.n * stack.n * stack.n;
  parallel_for(workers.sized_for(flops), stack.count, [&](Index k, int) {
    auto& [plan, H, noise_gain, channel_gains, Ut, G] = models_[k];
    plan = SmootherPlan(stack[k], T);
    H = plan.covariances(T);
    for (const Matrix& each : H) noise_gain += each.cwiseProduct(plan.K).sum() / plan.model.r;
    const Matrix sum_H = std::accumulate(H.begin() + 1, H.end(), H[0]);
    channel_gains = mul(sum_H, plan.Ct).cwiseProduct(plan.Ct).colwise().sum();
    if (!bounded) return;
    const FilterPlan filter(plan.model, T);
    Ut = filter.Ut;
    if (filter.gains.size()) Ut *= filter.gains.asDiagonal();
    G = Matrix::Zero(Ut.rows(), Ut.rows());
    for (Index t = 1; t < T; ++t) G += mul_t(filter.step(t).Wt, filter.step(t).Wt);
  });
}

void TraceTerms::exact(const Sources& sources, const bool* wanted, const Workers& workers,
                       double* out) const {
  const Index K = models_.size(), pairs = sources.count * K;
  if (!wanted || 2 * std::count(wanted, wanted + pairs, true) > pairs) {
    return run(by_source(sources), false, sources, wanted, workers, out);
  }
  // Few pairs are wanted, so each model gathers its own sources into the lanes.
  std::vector<Batch> batches;
  std::vector<Index> open(K, -1);
  for (Index i = 0; i < sources.count; ++i) {
    for (Index k = 0; k < K; ++k) {
      if (!wanted[i * K + k]) continue;
      if (open[k] < 0 || batches[open[k]].sources.size() == kSourceLanes) {
        open[k] = batches.size();
        batches.push_back({{}, k, k + 1});
      }
      batches[open[k]].sources.push_back(i);
    }
  }
  run(batches, false, sources, wanted, workers, out);
}

void TraceTerms::lower_bound(const Sources& sources, const bool* wanted, const Workers& workers,
                             double* out) const {
  if (models_[0].Ut.size() == 0) throw std::invalid_argument("no bounds were planned");
  run(by_source(sources), true, sources, wanted, workers, out);
}

auto TraceTerms::by_source(const Sources& sources) const -> std::vector<Batch> {
  std::vector<Batch> batches(ceil_div(sources.count, kSourceLanes), {{}, 0, Index(models_.size())});
  for (Index i = 0; i < sources.count; ++i) batches[i / kSourceLanes].sources.push_back(i);
  return batches;
}

void TraceTerms::run(const std::vector<Batch>& batches, bool bound, const Sources& sources,
                     const bool* wanted, const Workers& available, double* out) const {
  const Index K = models_.size(), b = sources.stack.n;
  const Workers workers =
      available.sized_for(8.0 * batches.size() * kSourceLanes * (sources.frames + K) * b * b * b);
  const bool by_channel = sources.stack.by_channel || models_[0].plan.model.by_channel();
  std::vector<SourcePanel> panels(workers.count);
  parallel_for(workers, batches.size(), [&](Index task, int worker) {
    const auto& [members, begin, end] = batches[task];
    SourcePanel& panel = panels[worker];
    panel.pack(sources, members, by_channel);
    for (Index k = begin; k < end; ++k) {
      const auto wants = [&](Index i) { return !wanted || wanted[i * K + k]; };
      if (std::none_of(members.begin(), members.end(), wants)) continue;
      check_cancelled();
      const V trace_term = bound ? panel.bound(models_[k]) : panel.trace_term(models_[k]);
      for (std::size_t l = 0; l < members.size(); ++l) {
        if (wants(members[l])) out[members[l] * K + k] = trace_term[l];
      }
    }
  });
}

}  // namespace dtcore

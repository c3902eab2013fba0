#include "lds/expectation.hpp"

#include <numeric>
#include <stdexcept>

#include "lds/filter_plan.hpp"
#include "lds/source_panel.hpp"

namespace dtcore {
namespace {

using Model = TraceTerms::Model;

// Compares one panel of sources with model after model.
class Comparer {
 public:
  void pack(const Sources& sources, const std::vector<Index>& members, bool by_channel) {
    Index index[kSourceLanes];
    for (std::size_t l = 0; l < members.size(); ++l) index[l] = sources.index[members[l]];
    source_.pack(sources, index, members.size(), by_channel);
  }

  Lane trace_term(const Model& model) {
    const Index n = model.plan.model.n(), b = source_.n, T = model.H.size(), size = n * b;
    Lane *M = scratch_.reserve(5 * size), *W = M + size;
    Lane *twice = W + size, *left = twice + size, *right = left + size;  // twice = 2 W - M
    multiply(n, b, source_.m, model.plan.Ct.data(), transposed(source_.Ct, b), M);
    std::copy_n(M, size, W);
    Lane explained = noise_term(model);
    for (Index t = T - 1; t >= 0; --t) {
      for (Index i = 0; i < size; ++i) twice[i] = 2 * W[i] - M[i];
      multiply(n, b, n, model.H[t].data(), plain(twice, n), left);
      multiply(n, b, b, M, plain(source_.P(t), b), right);
      explained += dot(left, right, size);
      if (t == 0) break;
      multiply(n, b, b, W, plain(source_.A, b), left);
      multiply(n, b, n, model.plan.step(T - t).Ft.data(), plain(left, n), W, M);
    }
    return 0.5 * (total(model) / model.plan.model.r - explained);
  }

  Lane bound(const Model& model) {
    constexpr double kRounding = 1e-9;
    const Index q = model.Ut.rows(), b = source_.n, size = q * b;
    Lane *Z = scratch_.reserve(3 * size), *left = Z + size, *right = left + size;
    multiply(q, b, source_.m, model.Ut.data(), transposed(source_.Ct, b), Z);
    multiply(q, b, b, Z, plain(source_.sum_P, b), right);
    const Lane outside =
        ((1 - kRounding) * total(model) - dot(Z, right, size)) / model.plan.model.r;
    multiply(q, b, q, model.G.data(), plain(Z, q), left);
    multiply(q, b, b, Z, plain(source_.Q, b), right);
    return 0.5 * (outside - noise_term(model) + dot(left, right, size));
  }

 private:
  // The sum of the sources' variances, in the channels as the model whitens them.
  Lane total(const Model& model) const {
    if (!source_.channel_r) return source_.total;
    const Texture& texture = model.plan.model;
    Lane sum{};
    for (Index j = 0; j < source_.m; ++j) {
      sum += source_.channel_total[j] * (texture.by_channel() ? 1 / texture.channel_r[j] : 1);
    }
    return sum;
  }

  // sum_t <H[t], R>
  Lane noise_term(const Model& model) const {
    if (!source_.channel_r) return model.noise_gain * source_.r;
    Lane sum{};
    for (Index j = 0; j < source_.m; ++j) sum += model.channel_gains[j] * source_.channel_r[j];
    return sum;
  }

  SourcePanel source_;
  Buffer<Lane> scratch_;
};

}  // namespace

TraceTerms::TraceTerms(const TextureStack& stack, const Sources& sources, bool bounded,
                       const Workers& workers)
    : models_(stack.count) {
  const Index T = sources.frames;
  const double flops = 100.0 * stack.count * T * stack.n * stack.n * stack.n;
  parallel_for(workers.sized_for(flops), stack.count, [&](Index k, int) {
    auto& [plan, H, noise_gain, channel_gains, Ut, G] = models_[k];
    plan = SmootherPlan(stack[k], T);
    H = plan.covariances(T);
    for (const Matrix& each : H) noise_gain += each.cwiseProduct(plan.K).sum() / plan.model.r;
    if (stack.by_channel || sources.stack.by_channel) {
      const Matrix sum_H = std::accumulate(H.begin() + 1, H.end(), H[0]);
      channel_gains = mul(sum_H, plan.Ct).cwiseProduct(plan.Ct).colwise().sum();
    }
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
  std::vector<Comparer> panels(workers.count);
  parallel_for(workers, batches.size(), [&](Index task, int worker) {
    const auto& [members, begin, end] = batches[task];
    Comparer& panel = panels[worker];
    panel.pack(sources, members, by_channel);
    for (Index k = begin; k < end; ++k) {
      const auto wants = [&](Index i) { return !wanted || wanted[i * K + k]; };
      if (std::none_of(members.begin(), members.end(), wants)) continue;
      check_cancelled();
      const Lane trace_term = bound ? panel.bound(models_[k]) : panel.trace_term(models_[k]);
      for (std::size_t l = 0; l < members.size(); ++l) {
        if (wants(members[l])) out[members[l] * K + k] = trace_term[l];
      }
    }
  });
}

}  // namespace dtcore

#include "lds/score.hpp"

#include <cmath>
#include <optional>
#include <stdexcept>
#include <utility>

#include "lds/byte_information.hpp"
#include "lds/filter.hpp"
#include "lds/frame_filter.hpp"
#include "lds/information.hpp"

namespace dtcore {
namespace {

constexpr double kSingleTolerance = 1e-3;       // nats per value
constexpr double kDoubleTolerance = 5e-10;      // the same, or relative
constexpr double kContention = 50;              // nats below the best, beyond which none matters
constexpr double kLeastSingleVariance = 1e-25;  // below it, float32 squares underflow

// Scores the panels of one thread, and owns that thread's scratch memory.
class Scorer {
 public:
  Scorer(const ScorePlans& plans, const Sequences& Y, const ScoreOptions& options)
      : plans_(plans), Y_(Y), options_(options), K_(plans.size()), pairs_(K_), byte_plans_(K_) {}

  // `following` more members, after these `count`, are likely to come next.
  void run(const Index* members, int count, Index following, bool single, double* out) {
    members_ = members;
    narrow_.expect(Y_, members + count, single ? following : 0);
    wide_.expect(Y_, members + count, single ? 0 : following);
    const bool exact = Y_.storage == Storage::float64;
    relative_ = exact ? kDoubleTolerance : 0;
    for (int g = 0; g < count; ++g) {
      tolerance_[g] = (exact ? kDoubleTolerance : kSingleTolerance) * Y_.lengths[members[g]] * Y_.m;
    }
    best_.fill(-kInfinity);
    for (auto& [score, error] : pairs_) {
      score.fill(-kInfinity);
      for (int g = 0; g < L; ++g) error[g] = g < count && !options_.wanted ? kInfinity : 0;
    }
    for (int g = 0; g < count && options_.wanted; ++g) {
      const bool* wanted = options_.wanted + members[g] * K_;
      for (Index k = 0; k < K_; ++k) pairs_[k].error[g] = wanted[k] ? kInfinity : 0;
    }
    if (!single || (run_information_form(single_, narrow_, 0, count) && run_on_bytes())) {
      for (int first = 0; first < count; first += kLanes<double>) {
        const int size = std::min(count - first, kLanes<double>);
        if (run_information_form(double_, wide_, first, size)) run_square_root_filter(first, size);
      }
    }
    for (int g = 0; g < count; ++g) {
      for (Index k = 0; k < K_; ++k) out[members[g] * K_ + k] = pairs_[k].score[g];
    }
  }

 private:
  using V = Vector<double>;
  static constexpr int L = kLanes<float>, W = kWidth<double>;
  // One model's scores for the panel's sequences. A score is "open", that is, not yet accurate
  // enough, while its error is not zero.
  struct Pairs {
    std::array<double, L> score, error;

    bool open(int first, int lanes) const {
      V total{};
      for (int l = first; l < first + lanes; l += W) total += load(&error[l]);
      return sum_lanes(total) != 0;
    }
  };

  // Models with shared noise all use one packing. The others each whiten their own.
  template <class T>
  void pack(Panel<T>& panel, int first, int count, Align align, const Column& gains, bool& packed) {
    if (std::exchange(packed, true) && gains.size() == 0) return;
    panel.pack(Y_, members_ + first, count, align);
    if (gains.size()) panel.whiten(gains.data());
  }

  // Scores the open pairs of `count` members from `first`. Returns whether any remain open.
  template <class T>
  bool run_information_form(InformationLikelihood<T>& kernel, Panel<T>& panel, int first,
                            int count) {
    constexpr int kSize = kLanes<T>;
    bool packed = false;
    for (Index k = 0; k < K_; ++k) {
      if (!pairs_[k].open(first, kSize)) continue;
      const InformationPlan& plan = plans_.information(k);
      pack(panel, first, count, Align::end, plan.gains, packed);
      kernel.prepare(plan, panel);
      if constexpr (std::is_same_v<T, float>) {
        // Redoing some lanes in float64 costs as much as doing all, so one bad lane skips float32.
        long needs_double = plan.r < kLeastSingleVariance;
        for (int g = 0; g < count && !options_.contenders_only; ++g) {
          needs_double |= kernel.error[g] > tolerance_[g];
        }
        if (needs_double) continue;
      }
      kernel.run(plan, panel);
      keep(kernel, k, first);
    }
    return packed && close(first, kSize);
  }

  // Scores the pairs that float32 left open, if its panel holds pixels. Returns as above.
  bool run_on_bytes() {
    if (!ByteLikelihood::suits(Y_, narrow_)) return true;
    bool packed = false;
    for (Index k = 0; k < K_; ++k) {
      const InformationPlan& plan = plans_.information(k);
      if (!pairs_[k].open(0, L) || !BytePlan::suits(plan)) continue;
      if (!std::exchange(packed, true)) bytes_.pack(narrow_);
      if (!byte_plans_[k]) byte_plans_[k].emplace(plan);
      bytes_.run(plan, *byte_plans_[k]);
      keep(bytes_, k, 0);
    }
    return !packed || close(0, L);
  }

  // Takes a kernel's scores for model k's open pairs, from lane `first` on.
  template <class Kernel>
  void keep(const Kernel& kernel, Index k, int first) {
    auto& [score, error] = pairs_[k];
    for (int g = 0; g < Kernel::L; g += W) {
      const int l = first + g;
      const auto better = (load(&error[l]) != 0) & (load(&kernel.error[g]) < kInfinity);
      const V value = better ? load(&kernel.log_likelihood[g]) : load(&score[l]);
      const V doubt = better ? load(&kernel.error[g]) : load(&error[l]);
      store(&score[l], value);
      store(&error[l], doubt);
      store(&best_[l], value - doubt > load(&best_[l]) ? value - doubt : load(&best_[l]));
    }
  }

  // Closes the pairs in these lanes that are accurate enough. Returns whether any remain open.
  bool close(int first, int lanes) {
    const double contention = options_.contenders_only ? kContention : kInfinity;
    V open{};
    for (auto& [score, error] : pairs_) {
      for (int l = first; l < first + lanes; l += W) {
        const V value = load(&score[l]), doubt = load(&error[l]);
        const auto accurate =
            doubt < load(&tolerance_[l]) + relative_ * (value < 0 ? -value : value);
        const V left = (accurate | (value + doubt < load(&best_[l]) - contention)) ? V{} : doubt;
        store(&error[l], left);
        open += left;
      }
    }
    return sum_lanes(open) != 0;
  }

  void run_square_root_filter(int first, int count) {
    bool packed = false;
    for (Index k = 0; k < K_; ++k) {
      if (!pairs_[k].open(first, kLanes<double>)) continue;
      const FilterPlan& plan = plans_.square_root_filter(k);
      pack(wide_, first, count, Align::start, plan.gains, packed);
      const auto scores = filter_.run(plan, wide_);
      for (int g = 0; g < count; ++g) {
        if (pairs_[k].error[first + g] == 0) continue;
        if (!std::isfinite(pairs_[k].score[first + g] = scores[g])) {
          throw std::range_error("the likelihood overflows float64; check the scale of the data");
        }
      }
    }
  }

  const ScorePlans& plans_;
  const Sequences& Y_;
  const ScoreOptions& options_;
  Index K_;
  const Index* members_ = nullptr;
  std::vector<Pairs> pairs_;
  std::vector<std::optional<BytePlan>> byte_plans_;  // made on first use
  std::array<double, L> best_;                       // a lower bound on each sequence's best score
  std::array<double, L> tolerance_{};                // in nats
  double relative_ = 0;
  Panel<float> narrow_;
  Panel<double> wide_;
  InformationLikelihood<float> single_;
  InformationLikelihood<double> double_;
  ByteLikelihood bytes_;
  Filter filter_;
};

// Scores sequences that have gaps, a few of them under one model in each task.
void score_by_frame(const TextureStack& models, const Sequences& Y,
                    const std::vector<Index>& members, const bool* wanted, const Workers& workers,
                    double* out) {
  const Index K = models.count, count = members.size();
  const double flops = Y.frames() / Y.count * frame_flops(models.n, Y.m);  // for each pair
  const Index per_task = 1 + 1e6 / flops;
  parallel_for(workers.sized_for(flops * count * K), ceil_div(count, per_task) * K,
               [&](Index task, int) {
                 const Index k = task % K, begin = task / K * per_task;
                 const auto filter = FrameFilter::of(models[k]);
                 for (Index g = begin; g < std::min(count, begin + per_task); ++g) {
                   const Index i = members[g], pair = i * K + k;
                   out[pair] = !wanted || wanted[pair] ? filter->run(Y, i) : -kInfinity;
                 }
               });
}

}  // namespace

ScorePlans::ScorePlans(const TextureStack& stack, std::vector<Index> sorted, const Workers& workers,
                       const std::vector<const SmootherPlan*>& known)
    : models(stack),
      lengths(std::move(sorted)),
      information_(stack.count),
      filters_(stack.count),
      locks_(stack.count) {
  if (lengths.empty()) return;
  const double flops = size() * stack.n * stack.n * (50.0 * lengths.back() * stack.n + 4 * stack.m);
  parallel_for(workers.sized_for(flops), size(), [&](Index k, int) {
    information_[k] =
        known.empty() ? InformationPlan(models[k], lengths) : InformationPlan(*known[k], lengths);
  });
}

const FilterPlan& ScorePlans::square_root_filter(Index k) const {
  const std::lock_guard lock(locks_[k]);
  if (filters_[k].steps.empty()) filters_[k] = FilterPlan(models[k], lengths.back());
  return filters_[k];
}

void score(const ScorePlans& plans, const Sequences& Y, const ScoreOptions& options,
           const Workers& available, double* out) {
  std::vector<Index> members, with_gaps;
  for (Index i = 0, K = plans.size(); i < Y.count; ++i) {
    if (options.wanted && !std::memchr(options.wanted + i * K, true, K)) {
      std::fill_n(out + i * K, K, -kInfinity);
    } else {
      (Y.has_gaps(i) ? with_gaps : members).push_back(i);
    }
  }
  if (!with_gaps.empty())
    score_by_frame(plans.models, Y, with_gaps, options.wanted, available, out);
  if (members.empty()) return;
  const bool single = Y.suits_single();
  const auto groups = make_groups(Y, members, single ? kLanes<float> : kLanes<double>);
  const Index n = plans.models.n, n_groups = groups.size();
  const double flops = Y.frames() * plans.size() * (2 * Y.m * n + 3 * n * n + 50);
  const Workers workers = available.sized_for(flops);
  const Index per_task =
      std::max<Index>(1, std::min(4e7, flops / 8 / workers.count) * n_groups / flops);

  std::vector<std::unique_ptr<Scorer>> scorers(workers.count);
  parallel_for(workers, ceil_div(n_groups, per_task), [&](Index task, int worker) {
    if (!scorers[worker]) scorers[worker] = std::make_unique<Scorer>(plans, Y, options);
    for (Index i = task * per_task; i < std::min(n_groups, (task + 1) * per_task); ++i) {
      const Index following = i + 1 < n_groups ? groups[i + 1].count : 0;
      scorers[worker]->run(&members[groups[i].first], groups[i].count, following, single, out);
    }
  });
}

}  // namespace dtcore

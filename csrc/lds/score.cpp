#include "lds/score.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "lds/filter.hpp"
#include "lds/frame_filter.hpp"
#include "lds/information.hpp"

namespace dtcore {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kSingleTolerance = 1e-3;       // nats per value
constexpr double kDoubleTolerance = 5e-10;      // the same, or relative
constexpr double kContention = 50;              // nats below the best, beyond which none matters
constexpr double kLeastSingleVariance = 1e-25;  // below it, float32 squares underflow

// Scores the panels of one thread, and owns that thread's scratch memory.
class Scorer {
 public:
  Scorer(const ScorePlans& plans, const Sequences& Y, const ScoreOptions& options)
      : plans_(plans), Y_(Y), options_(options), K_(plans.size()), pairs_(K_) {}

  void run(const Index* members, int count, bool single, double* out) {
    members_ = members;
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
    if (!single || run_information_form(single_, narrow_, 0, count)) {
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
  static constexpr int L = kLanes<float>;
  // One model's scores for the panel's sequences. A score is "open", that is, not yet accurate
  // enough, while its error is not zero.
  struct Pairs {
    std::array<double, L> score, error;

    bool open(int first, int lanes) const {
      double total = 0;
      for (int g = first; g < first + lanes; g += kWidth<double>)
        total += sum_lanes(load(&error[g]));
      return total != 0;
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
    bool packed = false, open = false;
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
      auto& [score, error] = pairs_[k];
      for (int g = 0, l = first; g < kSize; ++g, ++l) {
        const bool better = (error[l] != 0) & (kernel.error[g] < kInfinity);
        score[l] = better ? kernel.log_likelihood[g] : score[l];
        error[l] = better ? kernel.error[g] : error[l];
        best_[l] = std::max(best_[l], score[l] - error[l]);
      }
    }
    const double contention = options_.contenders_only ? kContention : kInfinity;
    for (Index k = 0; k < K_ && packed; ++k) {
      auto& [score, error] = pairs_[k];
      for (int l = first; l < first + kSize; ++l) {
        const bool accurate = error[l] < tolerance_[l] + relative_ * std::abs(score[l]);
        error[l] = accurate | (score[l] + error[l] < best_[l] - contention) ? 0 : error[l];
      }
      open |= pairs_[k].open(first, kSize);
    }
    return open;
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
  std::array<double, L> best_;         // a lower bound on each sequence's best score
  std::array<double, L> tolerance_{};  // in nats
  double relative_ = 0;
  Panel<float> narrow_;
  Panel<double> wide_;
  InformationLikelihood<float> single_;
  InformationLikelihood<double> double_;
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

ScorePlans::ScorePlans(const TextureStack& stack, std::vector<Index> sorted, const Workers& workers)
    : models(stack),
      lengths(std::move(sorted)),
      information_(stack.count),
      filters_(stack.count),
      locks_(stack.count) {
  if (lengths.empty()) return;
  const double flops = size() * stack.n * stack.n * (50.0 * lengths.back() * stack.n + 4 * stack.m);
  parallel_for(workers.sized_for(flops), size(),
               [&](Index k, int) { information_[k] = InformationPlan(models[k], lengths); });
}

const FilterPlan& ScorePlans::square_root_filter(Index k) const {
  const std::lock_guard lock(locks_[k]);
  if (filters_[k].steps.empty()) filters_[k] = FilterPlan(models[k], lengths.back());
  return filters_[k];
}

void score(const ScorePlans& plans, const Sequences& Y, const ScoreOptions& options,
           const Workers& available, double* out) {
  std::vector<Index> members, with_gaps;
  for (Index i = 0; i < Y.count; ++i) (Y.has_gaps(i) ? with_gaps : members).push_back(i);
  if (!with_gaps.empty())
    score_by_frame(plans.models, Y, with_gaps, options.wanted, available, out);
  if (members.empty()) return;
  const bool single = Y.suits_single();
  const auto groups = make_groups(Y, members, single ? kLanes<float> : kLanes<double>);
  const Index n = plans.models.n, n_groups = groups.size();
  const double flops = Y.frames() * plans.size() * (2 * Y.m * n + 3 * n * n + 50);
  const Workers workers = available.sized_for(flops);
  const Index per_task = std::max<Index>(1, 1e6 * n_groups / flops);

  std::vector<std::unique_ptr<Scorer>> scorers(workers.count);
  parallel_for(workers, ceil_div(n_groups, per_task), [&](Index task, int worker) {
    if (!scorers[worker]) scorers[worker] = std::make_unique<Scorer>(plans, Y, options);
    for (Index i = task * per_task; i < std::min(n_groups, (task + 1) * per_task); ++i) {
      scorers[worker]->run(&members[groups[i].first], groups[i].count, single, out);
    }
  });
}

void audit(const ScorePlans& plans, const Sequences& Y, double* out) {
  if (Y.missing || plans.models.by_channel) {
    throw std::invalid_argument("an audit needs complete data and shared noise");
  }
  const auto information_form = [&](auto zero, Index i, double* to) {
    Panel<decltype(zero)> panel;
    InformationLikelihood<decltype(zero)> kernel;
    panel.pack(Y, &i, 1, Align::end);
    for (Index k = 0; k < plans.size(); ++k, to += kAuditColumns) {
      kernel.prepare(plans.information(k), panel);
      kernel.run(plans.information(k), panel);
      to[0] = kernel.log_likelihood[0];
      to[1] = kernel.error[0];
    }
  };
  Panel<double> panel;
  for (Index i = 0; i < Y.count; ++i) {
    information_form(0.0f, i, out + 1);
    information_form(0.0, i, out + 3);
    panel.pack(Y, &i, 1, Align::start);
    for (Index k = 0; k < plans.size(); ++k, out += kAuditColumns) {
      *out = Filter().run(plans.square_root_filter(k), panel)[0];
    }
  }
}

}  // namespace dtcore

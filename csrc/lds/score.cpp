#include "lds/score.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "lds/filter.hpp"
#include "lds/quick.hpp"

namespace dtcore {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kSingleTolerance = 1e-3;       // nats per value
constexpr double kDoubleTolerance = 1e-10;      // the same, or relative
constexpr double kContention = 50;              // nats below the best, beyond which none matters
constexpr double kLeastSingleVariance = 1e-25;  // below it, float32 squares underflow
constexpr Index kLongestSingle = 4096;          // frames; sums over more of them need float64

// One thread's share of the work, with its memory.
class Scorer {
 public:
  Scorer(const ScorePlans& plans, const Sequences& Y, const ScoreOptions& options, double* out)
      : plans_(plans), Y_(Y), options_(options), out_(out), K_(plans.size()) {}

  void run(const Index* members, Index count, bool single) {
    members_ = members;
    error_.resize(count * K_);
    for (Index g = 0; g < count; ++g) {
      for (Index k = 0; k < K_; ++k) {
        const bool wanted = !options_.wanted || options_.wanted[members[g] * K_ + k];
        result(g, k) = -kInfinity;
        error(g, k) = wanted ? kInfinity : 0;
      }
    }
    if (single && !run_quick(single_, narrow_, 0, count)) return;
    for (Index first = 0; first < count; first += kLanes<double>) {
      const Index last = std::min(count, first + kLanes<double>);
      if (run_quick(double_, wide_, first, last)) run_careful(first, last);
    }
  }

 private:
  double& result(Index g, Index k) { return out_[members_[g] * K_ + k]; }
  // Positive while the pair has no score that is good enough.
  double& error(Index g, Index k) { return error_[g * K_ + k]; }

  double tolerance(Index g, double score) const {
    const double values = Y_.lengths[members_[g]] * Y_.m;
    if (Y_.storage != Storage::float64) return kSingleTolerance * values;
    return kDoubleTolerance * (values + std::abs(score));
  }

  bool is_open(Index k, Index first, Index last) {
    while (first < last && error(first, k) == 0) ++first;
    return first < last;
  }

  // Scores the open pairs of the members in [first, last). Returns whether any remain open.
  template <class T>
  bool run_quick(QuickLikelihood<T>& kernel, Panel<T>& panel, Index first, Index last) {
    bool packed = false;
    for (Index k = 0; k < K_; ++k) {
      if (!is_open(k, first, last)) continue;
      if (!std::exchange(packed, true)) panel.pack(Y_, members_ + first, last - first, Align::end);
      const QuickPlan& plan = plans_.quick(k);
      kernel.prepare(plan, panel);
      if constexpr (std::is_same_v<T, float>) {
        Index hopeless = 0;  // two of these usually mean that both halves will be redone anyway
        for (Index g = first; g < last && !options_.contenders_only; ++g) {
          hopeless += kernel.error[g - first] > tolerance(g, 0);
        }
        if (4 * hopeless > last - first || plan.r < kLeastSingleVariance) continue;
      }
      kernel.run(plan, panel);
      for (Index g = first; g < last; ++g) {
        if (error(g, k) == 0 || !std::isfinite(kernel.error[g - first])) continue;
        result(g, k) = kernel.log_likelihood[g - first];
        error(g, k) = kernel.error[g - first];
      }
    }
    return packed && close_good_pairs(first, last);
  }

  bool close_good_pairs(Index first, Index last) {
    bool open = false;
    for (Index g = first; g < last; ++g) {
      double best = -kInfinity;
      for (Index k = 0; k < K_ && options_.contenders_only; ++k) {
        best = std::max(best, result(g, k) - error(g, k));
      }
      for (Index k = 0; k < K_; ++k) {
        const double score = result(g, k), doubt = error(g, k);
        const bool good = doubt < tolerance(g, score) || score + doubt < best - kContention;
        open |= (error(g, k) = good ? 0 : doubt) != 0;
      }
    }
    return open;
  }

  void run_careful(Index first, Index last) {
    wide_.pack(Y_, members_ + first, last - first, Align::start);
    for (Index k = 0; k < K_; ++k) {
      if (!is_open(k, first, last)) continue;
      const auto scores = filter_.run(plans_.careful(k), wide_);
      for (Index g = first; g < last; ++g) {
        if (error(g, k) != 0) result(g, k) = scores[g - first];
      }
    }
  }

  const ScorePlans& plans_;
  const Sequences& Y_;
  const ScoreOptions& options_;
  double* out_;
  Index K_;
  const Index* members_ = nullptr;
  std::vector<double> error_;
  Panel<float> narrow_;
  Panel<double> wide_;
  QuickLikelihood<float> single_;
  QuickLikelihood<double> double_;
  Filter filter_;
};

}  // namespace

ScorePlans::ScorePlans(const TextureStack& stack, std::vector<Index> sorted, const Workers& workers)
    : models(stack),
      lengths(std::move(sorted)),
      quick_(stack.count),
      careful_(stack.count),
      locks_(stack.count) {
  const double flops = size() * stack.n * stack.n * (50.0 * lengths.back() * stack.n + 4 * stack.m);
  parallel_for(workers.sized_for(flops), size(),
               [&](Index k, int) { quick_[k] = QuickPlan(models[k], lengths); });
}

const FilterPlan& ScorePlans::careful(Index k) const {
  const std::lock_guard lock(locks_[k]);
  if (careful_[k].steps.empty()) careful_[k] = FilterPlan(models[k], lengths.back());
  return careful_[k];
}

void score(const ScorePlans& plans, const Sequences& Y, const ScoreOptions& options,
           const Workers& available, double* out) {
  if (Y.count == 0) return;
  const bool single = Y.storage != Storage::float64 && Y.longest() <= kLongestSingle;
  std::vector<Index> members = all_members(Y);
  const auto groups = make_groups(Y, members, single ? kLanes<float> : kLanes<double>);
  const Index n = plans.models.n, n_groups = groups.size();
  const double flops = Y.frames() * plans.size() * (2 * Y.m * n + 3 * n * n + 50);
  const Workers workers = available.sized_for(flops);
  const Index per_task = std::max<Index>(1, 1e6 * n_groups / flops);

  std::vector<std::unique_ptr<Scorer>> scorers(workers.count);
  parallel_for(workers, ceil_div(n_groups, per_task), [&](Index task, int worker) {
    if (!scorers[worker]) scorers[worker] = std::make_unique<Scorer>(plans, Y, options, out);
    for (Index i = task * per_task; i < std::min(n_groups, (task + 1) * per_task); ++i) {
      scorers[worker]->run(&members[groups[i].first], groups[i].count, single);
    }
  });
}

}  // namespace dtcore

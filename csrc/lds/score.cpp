#include "lds/score.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "lds/filter.hpp"

namespace dtcore {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kSingleTolerance = 5e-4;   // nats per value
constexpr double kDoubleTolerance = 1e-11;  // relative
constexpr double kContention = 50;          // nats below the best, beyond which no score matters
constexpr double kLeastSingleVariance = 1e-25;  // below it, float32 squares underflow
constexpr Index kLongestSingle = 4096;          // frames; the sums of longer sequences need float64

// One thread's share of the work, with its memory.
class Scorer {
 public:
  Scorer(const std::vector<FilterPlan>& plans, const Sequences& Y, const ScoreOptions& options,
         double* out)
      : plans_(plans), Y_(Y), options_(options), out_(out), K_(plans.size()) {}

  void run(const Index* members, Index count, bool single) {
    error_.resize(count * K_);
    for (Index g = 0; g < count; ++g) {
      for (Index k = 0, at = members[g] * K_; k < K_; ++k, ++at) {
        out_[at] = -kInfinity;
        error_[g * K_ + k] = !options_.wanted || options_.wanted[at] ? kInfinity : 0;
      }
    }
    if (single) run_single(members, count);
    for (Index first = 0; first < count; first += kLanes<double>) {
      run_double(members + first, std::min<Index>(count - first, kLanes<double>),
                 &error_[first * K_], single);
    }
  }

 private:
  double tolerance(Index member) const { return kSingleTolerance * Y_.lengths[member] * Y_.m; }

  // Leaves a positive error for the pairs that have to be redone.
  void run_single(const Index* members, Index count) {
    narrow_.pack(Y_, members, count, Align::start);
    for (Index k = 0; k < K_; ++k) {
      const FilterPlan& plan = plans_[k];
      Index open = 0, hopeless = 0;
      for (Index g = 0; g < count; ++g) {
        open += error_[g * K_ + k] > 0;
        hopeless += !options_.contenders_only &&
                    Filter<float>::subtraction_error(plan, narrow_, g) > tolerance(members[g]);
      }
      if (open == 0 || 4 * hopeless > count || plan.r < kLeastSingleVariance) continue;
      single_.run(plan, narrow_, Residual::subtracted);
      for (Index g = 0; g < count; ++g) {
        if (error_[g * K_ + k] == 0 || !std::isfinite(single_.error[g])) continue;
        out_[members[g] * K_ + k] = single_.log_likelihood[g];
        error_[g * K_ + k] = single_.error[g];
      }
    }
    for (Index g = 0; g < count; ++g) {
      const double* scores = out_ + members[g] * K_;
      double* error = &error_[g * K_];
      double best = -kInfinity;
      for (Index k = 0; k < K_ && options_.contenders_only; ++k) {
        best = std::max(best, scores[k] - error[k]);
      }
      for (Index k = 0; k < K_; ++k) {
        const bool beaten = scores[k] + error[k] < best - kContention;
        if (beaten || error[k] <= tolerance(members[g])) error[k] = 0;
      }
    }
  }

  void run_double(const Index* members, Index count, const double* error, bool single) {
    bool packed = false;
    for (Index k = 0; k < K_; ++k) {
      std::array<bool, kLanes<double>> open{};
      for (Index g = 0; g < count; ++g) open[g] = error[g * K_ + k] > 0;
      for (Residual residual : {Residual::subtracted, Residual::formed}) {
        if (std::find(open.begin(), open.end(), true) == open.end()) break;
        if (!std::exchange(packed, true)) wide_.pack(Y_, members, count, Align::start);
        double_.run(plans_[k], wide_, residual);
        for (Index g = 0; g < count; ++g) {
          if (!open[g]) continue;
          const double value = out_[members[g] * K_ + k] = double_.log_likelihood[g];
          const double allowed =
              single ? tolerance(members[g])
                     : kDoubleTolerance * (std::abs(value) + wide_.length[g] * Y_.m);
          open[g] = Filter<double>::subtraction_error(plans_[k], wide_, g) > allowed;
        }
      }
    }
  }

  const std::vector<FilterPlan>& plans_;
  const Sequences& Y_;
  const ScoreOptions& options_;
  double* out_;
  Index K_;
  std::vector<double> error_;  // (count, K)
  Panel<float> narrow_;
  Panel<double> wide_;
  Filter<float> single_;
  Filter<double> double_;
};

}  // namespace

void score(const std::vector<FilterPlan>& plans, const Sequences& Y, const ScoreOptions& options,
           const Workers& available, double* out) {
  if (plans.empty() || Y.count == 0) return;
  const bool single = Y.storage != Storage::float64 && Y.longest() <= kLongestSingle;
  std::vector<Index> members = all_members(Y);
  const auto groups = make_groups(Y, members, single ? kLanes<float> : kLanes<double>);
  const Index n = plans[0].n, n_groups = groups.size();
  const double flops = Y.frames() * plans.size() * (2 * Y.m * n + 6 * n * n + 50);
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

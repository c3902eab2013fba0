// Log-likelihoods of many sequences under many models.
//
// Each panel stays in cache while every model visits it. A score is first computed in information
// form, in float32 if the data have 32 bits or fewer. If its error estimate is too large it is
// redone in integers if the data have 8 bits, then in float64, and then, if need be, by the
// square-root filter. Sequences with gaps go through the filter of frame_filter.hpp instead.
#pragma once

#include <mutex>

#include "lds/filter_plan.hpp"
#include "lds/information_plan.hpp"
#include "lds/sequences.hpp"
#include "support/parallel.hpp"

namespace dtcore {

// Everything about a set of models that does not depend on the data. Threads may share it.
class ScorePlans {
 public:
  // `lengths` is sorted, and holds the length of every complete sequence that will be scored.
  // `known` is empty, or has a smoother's plan for each model and the longest of those lengths.
  ScorePlans(const TextureStack& models, std::vector<Index> lengths, const Workers& workers,
             const std::vector<const SmootherPlan*>& known = {});

  Index size() const { return information_.size(); }
  const InformationPlan& information(Index k) const { return information_[k]; }
  const FilterPlan& square_root_filter(Index k) const;  // made on first use

  const TextureStack models;
  const std::vector<Index> lengths;

 private:
  std::vector<InformationPlan> information_;
  mutable std::vector<FilterPlan> filters_;
  mutable std::vector<std::mutex> locks_;
};

struct ScoreOptions {
  // (N, K), or null for all pairs. The others get -infinity. It saves most when neighbouring
  // sequences want the same models.
  const bool* wanted = nullptr;
  // Accept any rounding error in scores that are too far below the sequence's best to affect
  // its posterior.
  bool contenders_only = false;
};

// Writes (N, K) log-likelihoods, row-major.
void score(const ScorePlans& plans, const Sequences& Y, const ScoreOptions& options,
           const Workers& workers, double* out);

// For checking the error estimates. Writes (N, K, 7): the square-root filter's score, then the
// information-form score and its estimated error in float32, in float64 and in integers. The last
// estimate is infinite where integers do not apply.
constexpr Index kAuditColumns = 7;
void audit(const ScorePlans& plans, const Sequences& Y, double* out);

}  // namespace dtcore

// Log-likelihoods of many sequences under many models.
//
// Each panel stays in cache while every model visits it. Data of 32 bits or fewer are filtered in
// float32. Scores whose error estimate is too large are redone in float64, and then, if need be,
// with the residual formed explicitly.
#pragma once

#include "lds/filter_plan.hpp"
#include "lds/sequences.hpp"
#include "support/parallel.hpp"

namespace dtcore {

struct ScoreOptions {
  // (N, K), or null for all pairs. The others get -infinity. It saves most when neighbouring
  // sequences want the same models.
  const bool* wanted = nullptr;
  // Keep float32 scores that are far below the sequence's best, however large their error.
  bool contenders_only = false;
};

// Writes (N, K) log-likelihoods, row-major. The plans must cover the longest sequence.
void score(const std::vector<FilterPlan>& plans, const Sequences& Y, const ScoreOptions& options,
           const Workers& workers, double* out);

}  // namespace dtcore

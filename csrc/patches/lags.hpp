// Scores that are linear in the products of a patch's values. dtcore/features/lags.py derives them.
#pragma once

#include "patches/patches.hpp"

namespace dtcore {

// A patch's values y are numbered frame by frame, and there are m in a frame. They are taken less
// each pixel's temporal mean, and times the patch's gain.
// A term (a, b, n) is the sum of y[a + t m] y[b + t m] over t < n.
struct LagForm {
  const std::int64_t* terms;  // (n_terms, 3)
  const float* weights;       // (n_terms, n_scores)
  const double* constants;    // (n_scores,)
  Index n_terms, n_scores;
};

// Writes (count, n_scores). A patch's scores do not depend on which others go with it.
void score_by_lags(const Patches& patches, const double* gains, const LagForm& form, float* out);

}  // namespace dtcore

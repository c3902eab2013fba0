// The responsibilities of equally weighted components, for counting patches. A count needs no more
// than float32, so unlike `posterior` this can take its exponentials a vector at a time.
#pragma once

#include "support/simd.hpp"

namespace dtcore {

// Writes the softmax of inverse_temperature * scores[i, :] for each of N rows of K scores.
template <class Score>
void softmax_rows(Index N, Index K, const Score* scores, double inverse_temperature, float* out);

}  // namespace dtcore

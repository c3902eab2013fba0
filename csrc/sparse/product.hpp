// Products with codes X, which are stored densely but are mostly zero. They take time in
// proportion to X's non-zeros. All arrays are C-ordered.
#pragma once

#include "support/parallel.hpp"

namespace dtcore::sparse {

// out (rows, columns) = X (rows, depth) M (depth, columns). With `transposed`, X' is what is
// stored.
void product(const double* X, bool transposed, const double* M, Index rows, Index depth,
             Index columns, double* out, const Workers& workers);

// out (rows, columns) = U (rows, depth) V (columns, depth)' where X is not zero, and else zero.
void sampled_product(const double* X, const double* U, const double* V, Index rows, Index depth,
                     Index columns, double* out, const Workers& workers);

}  // namespace dtcore::sparse

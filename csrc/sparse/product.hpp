// Products with codes, which are stored densely but are mostly zero.
#pragma once

#include "support/parallel.hpp"

namespace dtcore::sparse {

// out (rows, columns) = X (rows, depth) M (depth, columns), in time proportional to X's non-zeros.
// M and out are C-ordered. So is X, or with `transposed`, its transpose.
void product(const double* X, bool transposed, const double* M, Index rows, Index depth,
             Index columns, double* out, const Workers& workers);

}  // namespace dtcore::sparse

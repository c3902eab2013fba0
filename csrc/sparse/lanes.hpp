// The elastic net for a few atoms, with a signal in each lane of a vector.
//
// With so few atoms, following one signal's path is all branches and waiting. Here every lane does
// the same arithmetic instead. Coordinate descent guesses the signs s of the codes. A round then
// solves K[L, L] x = c[L] - l1 s on each lane's own support L, and checks the conditions of
// exact.hpp. Lanes that fail them take their next guess from another descent.
//
// That need not converge, so the signals that are left go the usual way. It is not worth trying
// with more atoms than values.
#pragma once

#include "sparse/rows.hpp"

namespace dtcore::sparse {

constexpr Index kMostAtomsInLanes = 32;

// Codes `rows` signals, Y: (rows, m), into X: (rows, k), and sets solved[i] if X[i] is optimal.
// `start` is null or holds codes near the answer.
void encode_in_lanes(Gram<double> gram, const double* D, Index m, const double* Y, Index rows,
                     double l1, const double* start, double* X, bool* solved);

}  // namespace dtcore::sparse

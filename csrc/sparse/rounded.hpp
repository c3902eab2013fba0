// Estimates of c = D y from atoms and signals that are rounded to 16-bit integers.
//
// x86 multiplies those up to four times as fast as doubles. With y = y~ + e and d = d~ + f,
//
//   |y d - y~ d~| = |e d + y~ f| <= |e| |d| + (|y| + |e|) |f|,
//
// which is about 2e-4 |y| |d|. That proves most atoms to be of no use to a signal, and
// correlations.hpp computes the products with the others in full.
#pragma once

#include <cstdint>
#include <vector>

#include "support/parallel.hpp"

namespace dtcore::sparse {

class RoundedAtoms {
 public:
  // Whether estimates are enough cheaper than exact products, for k atoms of m values.
  static bool pay(Index k, Index m);

  RoundedAtoms(const double* D, Index k, Index m, const Workers& workers);

  // Y: (rows, m). Writes the estimates into `out`, in rows of `stride`, and a bound on the errors
  // of each row into `slack`. That is infinite or NaN if the values are too large or small to
  // round.
  void correlate(const double* Y, Index rows, double* out, Index stride, double* slack) const;

 private:
  Index k_, m_, pairs_;
  Buffer<std::int32_t> panels_;  // pairs of values of D', in panels of a few atoms
  std::vector<double> steps_;    // what 1 stands for, in each atom
  double norm_ = 0, error_ = 0;  // the largest |d| and |f|
};

}  // namespace dtcore::sparse

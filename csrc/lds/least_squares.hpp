// Principal components, then regression: the SVD fit, and the start of EM.
#pragma once

#include <optional>

#include "lds/sequences.hpp"
#include "lds/texture.hpp"

namespace dtcore {

struct PrincipalComponents {
  Column mean;
  Matrix C;            // (m, rank), with orthonormal columns; or (0, rank), if the caller keeps it
  Matrix X;            // (rank, frames), each frame's scores
  double unexplained;  // the variance of a frame that is left, summed over the channels
};

// Up to n components of all the frames, from the channels' Gram matrix. It is meant for few
// channels, where calling BLAS and LAPACK from Python costs more than their work.
PrincipalComponents principal_components(const Sequences& Y, Index n);

// The texture whose states are those scores, for sequences of the lengths of Y. No variance is
// below `floor`, which is set from the data if it is empty.
Texture regress_states(PrincipalComponents components, const Sequences& Y,
                       std::optional<double>& floor);

// A millionth of the variance of a frame's change, but within float64's reach of the total.
// Constant data has neither, and takes its scale from its mean square, or 1 if that is zero too.
double default_floor(double change, double variance, double mean_square);

}  // namespace dtcore

// The E-step: weighted sums of smoothed moments, which are all that the M-step reads.
#pragma once

#include <vector>

#include "lds/sequences.hpp"
#include "lds/texture.hpp"
#include "support/parallel.hpp"

namespace dtcore {

// Here y is a frame less the model's present mean, which keeps the sums small, and 0 in a gap.
struct Statistics {
  Statistics(Index n, Index m, bool by_channel = false);
  Statistics& operator+=(const Statistics& other);

  double sequences = 0, frames = 0, yy = 0;
  Column y, x, x_first, x_last;
  Matrix yx;                     // (m, n)
  Matrix xx, xx_first, xx_last;  // over all frames, first frames and last frames
  Matrix lag;                    // x[t+1] x[t]'
  Column channel_yy;             // each channel's part of yy, if the model has noise by channel
  // For each channel, [x; 1] [x; 1]' over the frames that lack it. It is empty if none lacks any.
  std::vector<Matrix> unseen;
};

// The sum of [x; 1] [x; 1]', from those of x x', x and 1.
Matrix augmented(const MatrixRef& xx, const Column& x, double frames);

// Base textures for HEM. Sequence i of the data is then the mean video of stack[index[i]].
struct Sources {
  TextureStack stack;
  const std::int64_t* index;
  Index count, frames;
};

enum class Precision { skip, single, full };

// Statistics for each model, where weights (N, K) is row-major and only its positive entries cost
// anything. With `sources`, they are expectations over each source's own distribution, and
// no model's precision may be single.
std::vector<Statistics> collect(const TextureStack& models, const Sequences& Y,
                                const double* weights, const Sources* sources,
                                const std::vector<Precision>& precision, const Workers& workers);

}  // namespace dtcore

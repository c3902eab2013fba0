// A Wiener filter for video whose spectrum changes from place to place.
//
// A stationary dynamic texture is described by its power at each frequency in x, y and t, and so
// is noise. The clip is cut into boxes of `side` x `side` pixels by kBoxFrames frames, which
// overlap by half, and each is transformed as in fourier.hpp. With P the mean power of one bin in
// the 3 x 3 boxes around it in y and t, and N the power of noise there, the bin is multiplied by
//
//   max(1 - r - 2 r^3, 0),    r = N / P.
//
// Wiener's gain is 1 - r. The last term stops noise that is above its mean by chance from passing.
//
// What does not move is known far better than 8 frames can tell. So each pixel's mean over the
// clip is taken out first, and that still picture is filtered alike in x and y, with P the mean of
// the 3 boxes around it in y. The clip is mirrored at all its edges.
#pragma once

#include "support/parallel.hpp"

namespace dtcore::restoration {

constexpr int kBoxFrames = 8;

struct ClipShape {
  Index frames, height, width;
  int channels;  // 1 or 3
};

// The number of boxes along an axis. Box i is centred on the edge before value i * side / 2.
constexpr Index box_count(Index size, Index side) { return ceil_div(size, side / 2) + 1; }

// Powers are scaled so that white noise has its variance in every bin. Pixels are real, so only
// the first half of the frequencies in x is kept.
struct Noise {
  int side;             // 8 or 16
  const float* mixing;  // (channels, channels), orthonormal: a row for each filtered channel
  const float* moving;  // (channels, side / 2, side, kBoxFrames): by frequency in x, y and t
  const float* still;   // (channels, side / 2, side): the same for the mean picture
  const float* levels;  // (boxes in t, in y, in x): a factor on both, for each box
  // A pixel at either limit of the range was clipped, and is read as the value given for it.
  float limits[2], unclipped[2];
};

// Both arrays are (frames, height, width, channels). The result is held within the limits.
template <class Pixel>
void wiener_filter(const Pixel* noisy, ClipShape shape, const Noise& noise, Pixel* filtered,
                   const Workers& workers);

}  // namespace dtcore::restoration

// Pictures as planes of floats: shrinking a frame to them, filtering them, and enlarging a mask.
#pragma once

#include <vector>

#include "support/parallel.hpp"

namespace dtcore::background {

struct Size {
  Index height, width;

  Index area() const { return height * width; }
  Size shrunk(Index factor) const { return {ceil_div(height, factor), ceil_div(width, factor)}; }
};

// Averages squares of `factor` pixels of a frame with 1 or 3 channels, and divides by `scale`.
// Writes three planes: brightness, red against blue, and green against purple.
template <class T>
void shrink(const T* frame, Size size, int channels, Index factor, double scale, float* planes,
            const Workers& workers);

// Filters rows and columns with an odd number of taps. The border is repeated.
void blur(const float* plane, Size size, const std::vector<float>& taps, float* out);

// The mean absolute slope around each pixel.
void detail(const float* plane, Size size, float* out);

// The largest value less the smallest, in the 3x3 square around each pixel.
void local_range(const float* plane, Size size, float* out);

// Undoes `shrink` by bilinear interpolation, and marks the pixels of `size` that are positive.
void enlarge(const float* plane, Size size, Index factor, bool* mask);

}  // namespace dtcore::background

// What a patch shows besides its normalised values, and histograms of such measures.
// Corners are (N, 3): first frame, top row and left column.
#pragma once

#include "patches/selection.hpp"

namespace dtcore {

// Copies the patches out, one after another: (N, length, rows, columns, depth).
template <class Pixel>
void copy_patches(const Frames<Pixel>& frames, const std::int64_t* corners, Index count,
                  Triple size, Pixel* out);

// Writes each patch's mean colour (N, depth), the variance of its mean frame (N,), and the share of
// its change that one steady translation explains (N,).
//
// That share is the R^2 of Lucas and Kanade's regression of the gradient in time on the gradients
// in space, which are taken at the middle of each cube of 2x2x2 values. It is near 1 for a rigid
// thing that moves slowly, and near 0 for flicker and noise.
template <class Pixel>
void measure_patches(const Frames<Pixel>& frames, const std::int64_t* corners, Index count,
                     Triple size, double* color, double* detail, double* flow);

// For one pixel followed from each corner for `length` frames, writes the slope of its red, green
// and blue on its brightness (N, 3). They are all 1 if it only gets lighter and darker. Changes
// smaller than `floors` (N,) are noise, and give slopes near 0.
template <class Pixel>
void color_slopes(const Frames<Pixel>& frames, const std::int64_t* corners, Index count,
                  Index length, const double* floors, double* slopes);

// Shares each value of [0, 1] between the two nearest of evenly spaced levels. `values` is (D, N),
// and measure d has n_bins[d] levels. A row of `out` holds the measures' bins side by side, or with
// `joint` every combination of them, with the last measure running fastest.
void soft_bins(const double* values, Index count, const std::vector<Index>& n_bins, bool joint,
               float* out);

}  // namespace dtcore

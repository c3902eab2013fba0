// Describing each patch by a few numbers, and sharing those among the bins of histograms.
// dtcore/features/descriptors.py says what they are for.
#pragma once

#include <vector>

#include "patches/patches.hpp"

namespace dtcore {

// A descriptor's value is offset + gain * one of these. `floor` is a share of the level.
enum class Quantity {
  nothing,
  motion,         // log2(temporal variance / floor^2 + 0.1)
  detail,         // the same of the mean frame's spatial variance
  brightness,     // the mean, over the level
  flow,           // see `Appearance`
  hue,            // `mix` of the mean colour, over the brightness or `floor`, whichever is more
  hue_of_change,  // `mix` of the `color_slopes`, for which changes under `floor` are noise
};

struct Measure {
  Quantity quantity;
  double gain, offset, floor;
  std::array<double, 3> mix;  // weights of red, green and blue
};

// The fields of dtcore/video/patch_block.py's `PatchBlock` that descriptors read.
struct PatchBlock {
  Index count;
  Patches pixels, middles;
  const double *motion, *level;
  double white;
};

// Writes (measures, patches). A positive `peak` stands in for the level of every patch, except as
// the level of its noise.
void describe(const PatchBlock& block, double peak, const std::vector<Measure>& measures,
              double* out);

// How some descriptors make the rows or the columns of a table.
struct Binning {
  std::vector<Index> descriptors, n_bins;  // the row of `values` for each, and its number of bins
  bool joint;     // every combination of the bins, with the last running fastest; or side by side
  bool weighted;  // whether a patch's shares are multiplied by its weight

  Index width() const;
};

// Shares each value of [0, 1] between the two nearest of evenly spaced levels. `values` is
// (descriptors, count), and `out` is (count, width).
void soft_bins(const double* values, const double* weights, Index count, const Binning& binning,
               float* out);

}  // namespace dtcore

// Counts of the looks that have surprised the mixtures in each neighbourhood, and yet were
// background: a crest of foam, a tongue of flame, a flag blown further than before.
//
// There is a histogram at each corner of a grid of square cells. A pixel adds to the four corners
// of its cell, and reads from them by bilinear interpolation.
#pragma once

#include "background/planes.hpp"

namespace dtcore::background {

// Bins of brightness, of each of the two colours, and of detail.
constexpr int kShades = 12, kTints = 7, kDetails = 3, kBins = kShades * kTints * kTints * kDetails;

struct Binning {
  Index cell;
  float level;          // the middle of the bins of brightness
  float shade;          // their width
  float tint;           // the bins of colour are centred on tint k^2, either side of grey
  float smooth, rough;  // the edges of the bins of detail

  Size corners(Size size) const { return {size.height / cell + 2, size.width / cell + 2}; }
};

// Writes the count of each wanted pixel's look around it, and 0 for the others.
void read_strays(const float* counts, const float* looks, const bool* wanted, Size size,
                 const Binning& bins, float* out);

// Fades all counts by `rate`, then adds `rate` times the weighted share of the pixels in each bin.
void add_strays(float* counts, const float* looks, const float* weights, Size size,
                const Binning& bins, float rate);

}  // namespace dtcore::background

// Choosing patches by how much they move. The frames that patches share are a window, and nothing
// here looks beyond one window.
#pragma once

#include <array>
#include <vector>

#include "patches/frames.hpp"

namespace dtcore {

using Triple = std::array<Index, 3>;  // frames, rows, columns

struct SelectionRule {
  Triple size, step;
  // A patch may be chosen if its motion, the temporal variance of its pixels, is at least
  // `min_motion`; or, if that is negative, above `relative_motion` times the window's mean.
  double min_motion, relative_motion;
  bool by_stillest_pixel;  // whether that test takes the least variance of a patch, or the mean
  // A window's level is its largest magnitude; or if robust, the largest root mean square over time
  // that every pixel of some 2x2 square reaches, which no lone pixel or line can raise.
  bool robust_level;
  // A patch's mass is (motion / level^2) to this power. It is drawn with a chance in proportion to
  // that, and weighs its mass over its chance.
  double motion_power;
};

struct Selection {
  std::vector<std::int64_t> corners;    // (N, 3): first frame, top row and left column
  std::vector<double> motion, weights;  // (N,)
  std::vector<double> levels;           // one for each window
};

// Draws about budgets[i] patches from window i, or all if it is infinite. The draws are even and
// repeatable. Those of window i depend on `turn + i`, so that no two windows need share them.
template <class Pixel>
Selection select_patches(const Frames<Pixel>& frames, const SelectionRule& rule,
                         const double* budgets, Index turn);

}  // namespace dtcore

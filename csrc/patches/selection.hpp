// Choosing patches by how much they move. The frames that patches share are a window, and nothing
// here looks beyond one window.
#pragma once

#include <optional>
#include <vector>

#include "patches/patches.hpp"

namespace dtcore {

// Window w gives about first * half_life / (half_life + w) patches, or `least` if that is more.
// Infinity takes them all.
struct Budget {
  double first, half_life, least;
  // A patch's mass is (motion / level^2) to this power. It is drawn with a chance in proportion to
  // that, and weighs its mass over its chance.
  double motion_power;

  double of_window(Index w) const { return std::max(first * half_life / (half_life + w), least); }
};

// Levels and motion, given or returned, are those of values that were divided by `white`.
struct SelectionRule {
  Triple size, step;
  double white;
  // A patch may be chosen if its motion, the temporal variance of its pixels, is at least
  // `min_motion`; or, if that is negative, above `relative_motion` times the window's mean.
  double min_motion, relative_motion;
  bool by_stillest_pixel;  // whether that test takes the least variance of a patch, or the mean
  // A window's level is its largest magnitude; or if robust, the largest root mean square over time
  // that every pixel of some 2x2 square reaches, which no lone pixel or line can raise.
  bool robust_level;
  // If given, a patch's gain also divides it by sqrt(motion + (this * level)^2).
  std::optional<double> contrast_floor;
  Budget budget;
};

struct Selection {
  std::vector<std::int64_t> corners;  // (N, 3): first frame, top row and left column
  std::vector<double> motion, weights;
  std::vector<double> levels;  // of each patch's window, or 1 if that is black
  std::vector<double> gains;   // what takes a patch's pixels to its normalised values
};

// Draws patches from each window, of which the first has the number `first_window`. The draws are
// even and repeatable. They depend on that number plus `turn`, so no two windows need share them.
template <class Pixel>
Selection select_patches(const Frames<Pixel>& frames, const SelectionRule& rule, Index first_window,
                         Index turn);

}  // namespace dtcore

// What a patch shows besides its normalised values.
#pragma once

#include <vector>

#include "patches/patches.hpp"

namespace dtcore {

// Copies the patches out, one after another, in their own type: (N, length, rows, columns, depth).
void copy_patches(const Patches& patches, void* out);

// What normalisation hides of each patch, besides its motion. Values are divided by `white`.
struct Appearance {
  Appearance(const Patches& patches, double white);

  double brightness(Index i) const {
    return depth == 1 ? color[i] : (color[3 * i] + color[3 * i + 1] + color[3 * i + 2]) / 3;
  }

  Index depth;
  std::vector<double> color;   // (N, depth): the mean
  std::vector<double> detail;  // the spatial variance of the mean frame
  // The share of the change that one steady translation explains. It is the R^2 of Lucas and
  // Kanade's regression of the gradient in time on the gradients in space, which are taken at the
  // middle of each cube of 2x2x2 values. It is near 1 for a rigid thing that moves slowly, and near
  // 0 for flicker and noise.
  std::vector<double> flow;
};

// For the first pixel of each patch, the slope of its red, green and blue on its brightness (N, 3).
// They are all 1 if it only gets lighter and darker. Changes smaller than `noise` times the patch's
// level give slopes near 0.
std::vector<double> color_slopes(const Patches& patches, const double* levels, double noise);

}  // namespace dtcore

// Smooth interpolation over holes of any shape.
//
// A membrane that is held at the known pixels settles where every other pixel is the mean of its
// four neighbours. Relaxing towards that is quick only over short distances, so it starts from the
// answer for a picture of half the size. The result is near the exact one, at a fixed cost a pixel.
#pragma once

#include "support/simd.hpp"

namespace dtcore::restoration {

// Overwrites the pixels of `values`, (height, width, channels), that are not `known`. If none is
// known, they become zero.
void membrane(float* values, const bool* known, Index height, Index width, Index channels);

}  // namespace dtcore::restoration

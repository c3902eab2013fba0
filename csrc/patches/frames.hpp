// Frames in memory, and making smaller, grey ones of them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "support/simd.hpp"

namespace dtcore {

// C-ordered frames (count, height, width, depth), where depth is 1 for grey and 3 for RGB.
template <class Pixel>
struct Frames {
  const Pixel* data;
  Index count, height, width, depth;

  Index row_size() const { return width * depth; }
  const Pixel* row(Index t, Index y) const { return data + (t * height + y) * row_size(); }
};

// Averages squares of `factor` pixels a side, and drops the pixels left over at the right and the
// bottom. `out` is (count, height / factor, width / factor, depth), or has depth 1 with `grey`.
template <class Pixel>
void shrink(const Frames<Pixel>& frames, Index factor, bool grey, float* out);

// Instantiates a template for every type of pixel that the core reads.
#define DTCORE_FOR_EACH_PIXEL(DECLARE) \
  DECLARE(std::uint8_t) DECLARE(std::uint16_t) DECLARE(float) DECLARE(double)

}  // namespace dtcore

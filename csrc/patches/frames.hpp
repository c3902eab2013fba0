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

// Reads a vector of patches from `first`, one in each lane, given their `corners` (count, 3).
// The last patch fills any lanes that are left.
template <class Pixel, class Real, int Width = kWidth<Real>>
struct Origins {
  Origins(const Frames<Pixel>& frames, const std::int64_t* corners, Index first, Index count) {
    for (int lane = 0; lane < Width; ++lane) {
      const std::int64_t* corner = corners + 3 * std::min(first + lane, count - 1);
      pixels[lane] = frames.row(corner[0], corner[1]) + corner[2] * frames.depth;
    }
  }

  DTCORE_INLINE Vector<Real, Width> at(Index offset) const {
    Vector<std::conditional_t<std::is_integral_v<Pixel>, std::int32_t, Pixel>, Width> values;
    for (int lane = 0; lane < Width; ++lane) values[lane] = pixels[lane][offset];
    return __builtin_convertvector(values, Vector<Real, Width>);
  }

  const Pixel* pixels[Width];
};

// Averages squares of `factor` pixels a side, and drops the pixels left over at the right and the
// bottom. `out` is (count, height / factor, width / factor, depth), or has depth 1 with `grey`.
template <class Pixel>
void shrink(const Frames<Pixel>& frames, Index factor, bool grey, float* out);

// Instantiates a template for every type of pixel that the core reads.
#define DTCORE_FOR_EACH_PIXEL(DECLARE) \
  DECLARE(std::uint8_t) DECLARE(std::uint16_t) DECLARE(float) DECLARE(double)

}  // namespace dtcore

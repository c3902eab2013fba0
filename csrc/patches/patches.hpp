// Patches that lie in some frames, and reading them a vector at a time.
#pragma once

#include <array>
#include <variant>

#include "patches/frames.hpp"

namespace dtcore {

using Triple = std::array<Index, 3>;  // frames, rows, columns

template <class Pixel>
struct PatchesOf {
  Frames<Pixel> frames;
  const std::int64_t* corners;  // (count, 3): first frame, top row and left column
  Index count;
  Triple size;

  // The values in one frame of a patch.
  Index m() const { return size[1] * size[2] * frames.depth; }
  const Pixel* origin(Index i) const {
    const std::int64_t* corner = corners + 3 * i;
    return frames.row(corner[0], corner[1]) + corner[2] * frames.depth;
  }
};

using Patches = std::variant<PatchesOf<std::uint8_t>, PatchesOf<std::uint16_t>, PatchesOf<float>,
                             PatchesOf<double>>;

// Reads a vector of patches from `first`, one in each lane. The last fills any lanes that are left.
template <class Pixel, class Real, int Width = kWidth<Real>>
struct Origins {
  Origins(const PatchesOf<Pixel>& patches, Index first) {
    for (int lane = 0; lane < Width; ++lane) {
      pixels[lane] = patches.origin(std::min(first + lane, patches.count - 1));
    }
  }

  DTCORE_INLINE Vector<Real, Width> at(Index offset) const {
    Vector<std::conditional_t<std::is_integral_v<Pixel>, std::int32_t, Pixel>, Width> values;
    for (int lane = 0; lane < Width; ++lane) values[lane] = pixels[lane][offset];
    return __builtin_convertvector(values, Vector<Real, Width>);
  }

  const Pixel* pixels[Width];
};

// Writes the values of a vector of patches from `first`, frame by frame. Each patch is multiplied
// by its gain, and with `center` loses each pixel's temporal mean.
template <class Pixel>
void read_values(const PatchesOf<Pixel>& patches, const double* gains, bool center, Index first,
                 Vector<float>* values) {
  constexpr int W = kWidth<float>;
  using Real = std::conditional_t<std::is_same_v<Pixel, double>, double, float>;
  const Frames<Pixel>& frames = patches.frames;
  const Origins<Pixel, Real, W> origins(patches, first);
  const Index length = patches.size[0], width = patches.size[2] * frames.depth, m = patches.m();
  Vector<Real, W> gain;
  for (int lane = 0; lane < W; ++lane)
    gain[lane] = gains[std::min(first + lane, patches.count - 1)];
  for (Index j = 0; j < m; ++j) {
    const Index offset = j / width * frames.row_size() + j % width;
    const auto start = origins.at(offset);  // removed first, so that a faint change stays exact
    Vector<float> total = values[j] = Vector<float>{};
    for (Index t = 1; t < length; ++t) {
      const auto change = origins.at(t * frames.height * frames.row_size() + offset) - start;
      total += values[t * m + j] = __builtin_convertvector(change * gain, Vector<float>);
    }
    const Vector<float> shift =
        center ? total * (-1.0f / length) : __builtin_convertvector(start * gain, Vector<float>);
    for (Index t = 0; t < length; ++t) values[t * m + j] += shift;
  }
}

}  // namespace dtcore

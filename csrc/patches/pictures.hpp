// From a decoder's 8-bit planes of luma and chroma to a small RGB or grey frame, in one pass.
//
// FFmpeg's scaler is either a level off or slow, and shrinking a large frame with it takes half as
// long as decoding the frame. Here each plane is resampled in float32, first down the columns,
// which reads every byte once and in order. Colours are mixed at the new size, and rounded only
// then.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "support/simd.hpp"

namespace dtcore {

// The rows or the columns of a picture. `length` of its `whole` pixels, from `start`, become
// `size`.
struct Axis {
  Index whole, start, length, size;
  Index subsampling;  // pixels for each sample of chroma

  Index samples() const { return ceil_div(whole, subsampling); }
};

struct Plane {
  const std::uint8_t* data;
  Index stride;  // bytes from one row to the next
};

// A new pixel is the mean of the samples that it covers. It is taken to be at least as wide as one
// of them, which makes enlarging bilinear.
class Taps {
 public:
  explicit Taps(const Axis& axis);

  // Writes new row i, for `count` columns from `left`.
  void mix_rows(Plane plane, Index i, Index left, Index count, float* out) const;
  // Resamples the samples from `begin()` to `end()`, around which kMargin values must be writable.
  // Returns the result, which is `samples` or `out`.
  const float* mix_columns(float* samples, float* out) const;

  Index begin() const { return first_.front(); }
  Index end() const { return first_.back() + count_.back(); }

  static constexpr Index kMargin = 16;

 private:
  Axis axis_;
  Index padded_;  // the weights that are stored for each new pixel
  std::vector<Index> first_, count_;
  std::vector<float> weights_;
};

class PictureScaler {
 public:
  // Each row of `matrix` gives red, green or blue from luma, blue chroma, red chroma and 1.
  // Grey is the red that a pixel would have without its chroma.
  using ColorMatrix = std::array<std::array<float, 4>, 3>;
  PictureScaler(const Axis& rows, const Axis& columns, const ColorMatrix& matrix);

  // `out` is (rows.size, columns.size, depth). With a depth of 1, only the luma is read.
  void convert(const std::array<Plane, 3>& planes, Index depth, std::uint8_t* out) const;

  const Axis rows, columns;

 private:
  ColorMatrix matrix_;
  std::array<Taps, 2> down_, across_;  // for luma, and for chroma
};

}  // namespace dtcore

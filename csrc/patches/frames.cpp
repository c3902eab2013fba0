#include "patches/frames.hpp"

#include <vector>

namespace dtcore {
namespace {

// ITU-R BT.601 luma, in a form that is exact on grey pixels.
template <class Value>
void write_luma(const Value* __restrict rgb, Index width, float* __restrict out) {
  for (Index x = 0; x < width; ++x) {
    const float red = rgb[3 * x], green = rgb[3 * x + 1], blue = rgb[3 * x + 2];
    out[x] = green + 0.299f * (red - green) + 0.114f * (blue - green);
  }
}

}  // namespace

template <class Pixel>
void shrink(const Frames<Pixel>& frames, Index factor, bool grey, float* out) {
  const bool to_luma = grey && frames.depth == 3;
  const Index depth = to_luma ? 1 : frames.depth, size = frames.row_size();
  const Index height = frames.height / factor, width = frames.width / factor;
  const float share = 1.0f / (factor * factor);
  std::vector<float> column_sums(size), square_sums(size), luma(frames.width);
  float* __restrict sums = column_sums.data();
  float* __restrict squares = square_sums.data();
  for (Index t = 0; t < frames.count; ++t) {
    for (Index y = 0; y < height; ++y, out += width * depth) {
      const Pixel* first = frames.row(t, y * factor);
      if (factor == 1 && to_luma) {
        write_luma(first, width, out);
        continue;
      }
      for (Index x = 0; x < size; ++x) sums[x] = first[x];
      for (Index below = 1; below < factor; ++below) {
        for (Index x = 0; x < size; ++x) sums[x] += first[below * size + x];
      }
      if (to_luma) write_luma(sums, frames.width, luma.data());
      const float* columns = to_luma ? luma.data() : sums;
      // Summing from every column and not just the first of each square lets this be vectorised.
      const Index n_starts = ((width - 1) * factor + 1) * depth;
      for (Index x = 0; x < n_starts; ++x) squares[x] = columns[x];
      for (Index k = 1; k < factor; ++k) {
        for (Index x = 0; x < n_starts; ++x) squares[x] += columns[x + k * depth];
      }
      for (Index c = 0; c < depth; ++c) {
        for (Index x = 0; x < width; ++x)
          out[x * depth + c] = squares[x * factor * depth + c] * share;
      }
    }
  }
}

#define DTCORE_DECLARE(Pixel) template void shrink(const Frames<Pixel>&, Index, bool, float*);
DTCORE_FOR_EACH_PIXEL(DTCORE_DECLARE)
#undef DTCORE_DECLARE

}  // namespace dtcore

#include "restoration/membrane.hpp"

#include <algorithm>
#include <vector>

namespace dtcore::restoration {
namespace {

constexpr int kSweeps = 8;

// Gauss-Seidel sweeps, with the border repeated. They alternate over the two colours of a
// chessboard, so that no pixel waits for the one before it.
void relax(float* values, const bool* known, Index height, Index width, Index channels) {
  for (int half_sweep = 0; half_sweep < 2 * kSweeps; ++half_sweep) {
    for (Index y = 0; y < height; ++y) {
      const Index up = y > 0 ? width * channels : 0, down = y + 1 < height ? width * channels : 0;
      for (Index x = (y + half_sweep) % 2; x < width; x += 2) {
        if (known[y * width + x]) continue;
        const Index left = x > 0 ? channels : 0, right = x + 1 < width ? channels : 0;
        float* pixel = values + (y * width + x) * channels;
        for (Index c = 0; c < channels; ++c)
          pixel[c] = (pixel[c - up] + pixel[c + down] + pixel[c - left] + pixel[c + right]) / 4;
      }
    }
  }
}

}  // namespace

void membrane(float* values, const bool* known, Index height, Index width, Index channels) {
  const Index rows = ceil_div(height, 2), columns = ceil_div(width, 2);
  const auto each_pixel = [&](auto visit) {
    for (Index y = 0; y < height; ++y) {
      for (Index x = 0; x < width; ++x) visit(y * width + x, y / 2 * columns + x / 2);
    }
  };
  std::vector<float> coarse(rows * columns * channels), counts(rows * columns);
  each_pixel([&](Index pixel, Index square) {
    if (!known[pixel]) return;
    counts[square] += 1;
    for (Index c = 0; c < channels; ++c) {
      float& mean = coarse[square * channels + c];
      mean += (values[pixel * channels + c] - mean) / counts[square];
    }
  });
  Buffer<bool> flags;
  bool* coarse_known = flags.reserve(rows * columns);
  std::transform(counts.begin(), counts.end(), coarse_known, [](float n) { return n > 0; });
  if (rows * columns > 1) membrane(coarse.data(), coarse_known, rows, columns, channels);

  each_pixel([&](Index pixel, Index square) {
    if (!known[pixel]) std::copy_n(&coarse[square * channels], channels, values + pixel * channels);
  });
  relax(values, known, height, width, channels);
}

}  // namespace dtcore::restoration

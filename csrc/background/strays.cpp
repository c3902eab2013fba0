#include "background/strays.hpp"

#include <algorithm>
#include <cmath>

namespace dtcore::background {
namespace {

// Only comparisons choose the bin, so no value can lead outside the histogram.
DTCORE_INLINE int bin_of(const float* look, Index pixels, const Binning& bins) {
  const auto tint = [&](float value) {
    const float size = std::abs(value);
    const int step =
        (size > bins.tint / 4) + (size > bins.tint * 2.25f) + (size > bins.tint * 6.25f);
    return kTints / 2 + (value < 0 ? -step : step);
  };
  const float place = (look[0] - bins.level) / bins.shade + kShades / 2 - 1;
  const int shade = place > 0 ? static_cast<int>(std::min<float>(place, kShades - 1)) : 0;
  const int detail = (look[3 * pixels] > bins.smooth) + (look[3 * pixels] > bins.rough);
  return ((shade * kTints + tint(look[pixels])) * kTints + tint(look[2 * pixels])) * kDetails +
         detail;
}

// Calls body(pixel, its bin at the top left corner of its cell, how far down the cell it is, and
// how far across), wherever `chosen` is not zero.
template <class T, class Body>
void for_each_chosen(const float* looks, const T* chosen, Size size, const Binning& bins,
                     Body body) {
  const float per_cell = 1.f / bins.cell;
  std::vector<int> row(size.width);
  for (Index y = 0; y < size.height; ++y) {
    const Index start = y * size.width;
    for (Index x = 0; x < size.width; ++x) row[x] = bin_of(looks + start + x, size.area(), bins);
    Index corner = y / bins.cell * bins.corners(size).width * kBins;
    const float down = (y % bins.cell + 0.5f) * per_cell;
    for (Index left = 0; left < size.width; left += bins.cell, corner += kBins)
      for (Index x = left; x < std::min(left + bins.cell, size.width); ++x)
        if (chosen[start + x]) body(start + x, corner + row[x], down, (x - left + 0.5f) * per_cell);
  }
}

}  // namespace

void read_strays(const float* counts, const float* looks, const bool* wanted, Size size,
                 const Binning& bins, float* out) {
  const Index below = bins.corners(size).width * kBins;
  std::fill_n(out, size.area(), 0.f);
  for_each_chosen(looks, wanted, size, bins, [&](Index pixel, Index bin, float down, float across) {
    const auto along = [&](Index i) {
      return counts[i] + across * (counts[i + kBins] - counts[i]);
    };
    out[pixel] = (1 - down) * along(bin) + down * along(bin + below);
  });
}

void add_strays(float* counts, const float* looks, const float* weights, Size size,
                const Binning& bins, float rate) {
  const Index below = bins.corners(size).width * kBins, all = bins.corners(size).area() * kBins;
  // Counts that fade for hours would otherwise end as denormal numbers, which are slow.
  for (Index i = 0; i < all; ++i) counts[i] = counts[i] > 1e-20f ? counts[i] * (1 - rate) : 0;
  const float share = rate / (4 * bins.cell * bins.cell);
  for_each_chosen(looks, weights, size, bins, [&](Index pixel, Index bin, float, float) {
    for (Index i : {bin, bin + kBins, bin + below, bin + below + kBins})
      counts[i] += share * weights[pixel];
  });
}

}  // namespace dtcore::background

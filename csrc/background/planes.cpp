#include "background/planes.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace dtcore::background {
namespace {

constexpr double kLargest = 1e6;  // keeps squares, and their ratios, within a float

const float* nearest_row(const float* plane, Size size, Index y) {
  return plane + std::clamp<Index>(y, 0, size.height - 1) * size.width;
}

// Folds each pixel's column of 2 radius + 1 values, and then its row of those results, by
// total = fold(total, value, place in the window).
template <class Fold>
void separable(const float* plane, Size size, int radius, float start, Fold fold, float* out) {
  const Index width = size.width;
  std::vector<float> padded(width + 2 * radius);
  float* columns = padded.data() + radius;
  for (Index y = 0; y < size.height; ++y, out += width) {
    std::fill_n(columns, width, start);
    for (int i = 0; i <= 2 * radius; ++i) {
      const float* row = nearest_row(plane, size, y + i - radius);
      for (Index x = 0; x < width; ++x) columns[x] = fold(columns[x], row[x], i);
    }
    std::fill_n(padded.data(), radius, columns[0]);
    std::fill_n(columns + width, radius, columns[width - 1]);
    std::fill_n(out, width, start);
    for (int i = 0; i <= 2 * radius; ++i)
      for (Index x = 0; x < width; ++x) out[x] = fold(out[x], padded[x + i], i);
  }
}

// The sum of each channel over each run of `factor` pixels, with the channels set apart.
template <int Channels, class Sum>
void sum_runs(const Sum* row, Index width, Index factor, double weight, float* out) {
  const Index runs = ceil_div(width, factor);
  const auto bounded = [](double value) { return std::min(std::max(value, -kLargest), kLargest); };
  for (int c = 0; c < Channels; ++c, out += runs) {
    Index run = 0;
    if (factor == 2)  // the usual case, in a form that the compiler vectorises
      for (; run < width / 2; ++run)
        out[run] = bounded((row[2 * run * Channels + c] + row[(2 * run + 1) * Channels + c]) *
                           (weight / 2));
    for (; run < runs; ++run) {
      const Index first = run * factor, count = std::min(factor, width - first);
      Sum sum = 0;
      for (Index x = first; x < first + count; ++x) sum += row[x * Channels + c];
      out[run] = bounded(sum * weight / count);
    }
  }
}

}  // namespace

template <class T>
void shrink(const T* frame, Size size, int channels, Index factor, double scale, float* planes,
            const Workers& workers) {
  using Sum = std::conditional_t<std::is_integral_v<T>, float, double>;
  const Size small = size.shrunk(factor);
  const Index length = size.width * channels, width = small.width;
  parallel_for(workers.sized_for(size.area() * channels), small.height, [&](Index y, int) {
    const Index rows = std::min(factor, size.height - y * factor);
    std::vector<Sum> sums(length);
    for (Index i = 0; i < rows; ++i) {
      const T* row = frame + (y * factor + i) * length;
      for (Index x = 0; x < length; ++x) sums[x] += row[x];
    }
    std::vector<float> means(channels * width);
    const auto sum = channels == 3 ? sum_runs<3, Sum> : sum_runs<1, Sum>;
    sum(sums.data(), size.width, factor, 1 / scale / rows, means.data());

    const Index step = channels == 3 ? width : 0;
    const float *red = means.data(), *green = red + step, *blue = green + step;
    float* out = planes + y * width;
    for (Index x = 0; x < width; ++x) out[x] = (red[x] + green[x] + blue[x]) / 3;
    out += small.area();
    for (Index x = 0; x < width; ++x) out[x] = (red[x] - blue[x]) / 2;
    out += small.area();
    for (Index x = 0; x < width; ++x) out[x] = green[x] / 2 - (red[x] + blue[x]) / 4;
  });
}

template void shrink(const std::uint8_t*, Size, int, Index, double, float*, const Workers&);
template void shrink(const std::uint16_t*, Size, int, Index, double, float*, const Workers&);
template void shrink(const float*, Size, int, Index, double, float*, const Workers&);
template void shrink(const double*, Size, int, Index, double, float*, const Workers&);

void blur(const float* plane, Size size, const std::vector<float>& taps, float* out) {
  const auto add = [&](float total, float value, int i) { return total + taps[i] * value; };
  separable(plane, size, taps.size() / 2, 0, add, out);
}

void detail(const float* plane, Size size, float* out) {
  std::vector<float> slopes(size.area());
  for (Index y = 0; y < size.height; ++y) {
    const float *above = nearest_row(plane, size, y - 1), *below = nearest_row(plane, size, y + 1);
    const float* row = plane + y * size.width;
    float* slope = slopes.data() + y * size.width;
    for (Index x = 0; x < size.width; ++x) slope[x] = std::abs(below[x] - above[x]) / 2;
    for (Index x = 1; x < size.width - 1; ++x) slope[x] += std::abs(row[x + 1] - row[x - 1]) / 2;
  }
  blur(slopes.data(), size, {1.f / 3, 1.f / 3, 1.f / 3}, out);
}

void local_range(const float* plane, Size size, float* out) {
  std::vector<float> least(size.area());
  const auto lower = [](float a, float b, int) { return std::min(a, b); };
  const auto higher = [](float a, float b, int) { return std::max(a, b); };
  separable(plane, size, 1, INFINITY, lower, least.data());
  separable(plane, size, 1, -INFINITY, higher, out);
  for (Index i = 0; i < size.area(); ++i) out[i] -= least[i];
}

void enlarge(const float* plane, Size size, Index factor, bool* mask) {
  const Size small = size.shrunk(factor);
  // Where the centre of a large pixel lies among the small ones: after which, and by how much.
  const auto locate = [&](Index i) {
    const float place = std::max((i + 0.5f) / factor - 0.5f, 0.f);
    return std::pair{static_cast<Index>(place), place - std::floor(place)};
  };
  std::vector<std::pair<Index, float>> columns(size.width);
  for (Index x = 0; x < size.width; ++x) columns[x] = locate(x);
  std::vector<float> row(small.width + 1);
  for (Index y = 0; y < size.height; ++y, mask += size.width) {
    const auto [i, down] = locate(y);
    const float *above = nearest_row(plane, small, i), *below = nearest_row(plane, small, i + 1);
    int positive = 0;
    for (Index x = 0; x < small.width; ++x) {
      row[x] = above[x] + down * (below[x] - above[x]);
      positive += row[x] > 0;
    }
    if (!positive) {
      std::fill_n(mask, size.width, false);
      continue;
    }
    row[small.width] = row[small.width - 1];
    for (Index x = 0; x < size.width; ++x) {
      const auto [j, across] = columns[x];
      mask[x] = row[j] + across * (row[j + 1] - row[j]) > 0;
    }
  }
}

}  // namespace dtcore::background

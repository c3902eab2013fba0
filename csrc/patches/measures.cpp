#include "patches/measures.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace dtcore {
namespace {

constexpr int W = kWidth<double>;
using Lanes = Vector<double>;  // one value of each of W patches

// `values` is (length, rows, columns).
Lanes flow_share(const Lanes* values, Triple size) {
  const auto [length, rows, columns] = size;
  Lanes xx{}, yy{}, xy{}, xt{}, yt{}, tt{};
  for (Index t = 0; t + 1 < length; ++t) {
    for (Index y = 0; y + 1 < rows; ++y) {
      for (Index x = 0; x + 1 < columns; ++x) {
        const Lanes* now = values + (t * rows + y) * columns + x;
        const Lanes* next = now + rows * columns;
        const auto both = [&](Index at) { return next[at] + now[at]; };
        const auto change = [&](Index at) { return next[at] - now[at]; };
        const Lanes falling = both(columns + 1) - both(0), rising = both(1) - both(columns);
        const Lanes gx = falling + rising, gy = falling - rising;
        const Lanes gt = change(0) + change(1) + change(columns) + change(columns + 1);
        xx += gx * gx, yy += gy * gy, xy += gx * gy;
        xt += gx * gt, yt += gy * gt, tt += gt * gt;
      }
    }
  }
  const Lanes damping = 0.01 * (xx + yy);  // along a straight edge, the motion cannot be seen
  xx += damping, yy += damping;
  const Lanes total = (xx * yy - xy * xy) * tt;
  return total > 0 ? (yy * xt * xt - 2 * xy * xt * yt + xx * yt * yt) / total : Lanes{};
}

}  // namespace

template <class Pixel>
void copy_patches(const Frames<Pixel>& frames, const std::int64_t* corners, Index count,
                  Triple size, Pixel* out) {
  const Index width = size[2] * frames.depth;
  std::vector<Index> offsets;
  for (Index t = 0; t < size[0]; ++t) {
    for (Index y = 0; y < size[1]; ++y) {
      for (Index x = 0; x < width; ++x) offsets.push_back(frames.row(t, y) - frames.data + x);
    }
  }
  for (Index i = 0; i < count; ++i, corners += 3) {
    const Pixel* origin = frames.row(corners[0], corners[1]) + corners[2] * frames.depth;
    for (const Index offset : offsets) *out++ = origin[offset];
  }
}

template <class Pixel>
void measure_patches(const Frames<Pixel>& frames, const std::int64_t* corners, Index count,
                     Triple size, double* color, double* detail, double* flow) {
  const auto [length, rows, columns] = size;
  const Index depth = frames.depth, area = rows * columns;
  std::vector<Lanes> brightness(length * area), mean_frame(area * depth);
  for (Index first = 0; first < count; first += W) {
    const Origins<Pixel, double> origins(frames, corners, first, count);
    std::fill(mean_frame.begin(), mean_frame.end(), Lanes{});
    for (Index t = 0, i = 0; t < length; ++t) {
      for (Index y = 0; y < rows; ++y) {
        for (Index x = 0; x < columns; ++x, ++i) {
          brightness[i] = Lanes{};
          for (Index c = 0; c < depth; ++c) {
            const Index offset = (t * frames.height + y) * frames.row_size() + x * depth + c;
            const Lanes values = origins.at(offset);
            brightness[i] += values;
            mean_frame[c * area + y * columns + x] += values * (1.0 / length);
          }
        }
      }
    }
    const int used = std::min<Index>(W, count - first);
    Lanes spread{};
    for (Index c = 0; c < depth; ++c) {
      const Lanes* plane = mean_frame.data() + c * area;
      const Lanes mean = std::accumulate(plane, plane + area, Lanes{}) * (1.0 / area);
      for (Index i = 0; i < area; ++i) spread += (plane[i] - mean) * (plane[i] - mean);
      for (int lane = 0; lane < used; ++lane) color[(first + lane) * depth + c] = mean[lane];
    }
    const Lanes shares = flow_share(brightness.data(), size);
    for (int lane = 0; lane < used; ++lane) {
      detail[first + lane] = spread[lane] / (area * depth);
      flow[first + lane] = shares[lane];
    }
  }
}

template <class Pixel>
void color_slopes(const Frames<Pixel>& frames, const std::int64_t* corners, Index count,
                  Index length, const double* floors, double* slopes) {
  for (Index first = 0; first < count; first += W) {
    const Origins<Pixel, double> origins(frames, corners, first, count);
    const Lanes start[3] = {origins.at(0), origins.at(1), origins.at(2)};
    Lanes sums[3] = {}, products[3] = {};
    for (Index t = 1; t < length; ++t) {
      Lanes change[3];
      for (int c = 0; c < 3; ++c) {
        change[c] = origins.at(t * frames.height * frames.row_size() + c) - start[c];
      }
      const Lanes light = change[0] + change[1] + change[2];
      for (int c = 0; c < 3; ++c) sums[c] += change[c], products[c] += change[c] * light;
    }
    const Lanes mean_light = (sums[0] + sums[1] + sums[2]) * (1.0 / length);
    for (int c = 0; c < 3; ++c) products[c] -= sums[c] * mean_light;
    // Light is three times the brightness, and the channels' products add up to its own square.
    const Lanes energy = (products[0] + products[1] + products[2]) * (1.0 / 3);
    for (Index i = first; i < std::min(first + W, count); ++i) {
      const double damped = energy[i - first] + 3 * length * floors[i] * floors[i];
      for (int c = 0; c < 3; ++c) *slopes++ = damped > 0 ? products[c][i - first] / damped : 0;
    }
  }
}

void soft_bins(const double* values, Index count, const std::vector<Index>& n_bins, bool joint,
               float* out) {
  const Index width =
      joint ? std::accumulate(n_bins.begin(), n_bins.end(), Index{1}, std::multiplies{})
            : std::accumulate(n_bins.begin(), n_bins.end(), Index{0});
  std::fill(out, out + count * width, 0.0f);
  const Index most_cells = Index{1} << (joint ? n_bins.size() : 0);
  std::vector<Index> cells(most_cells);  // the joint bins that a patch has a share of, so far
  std::vector<float> shares(most_cells);
  for (Index i = 0; i < count; ++i, out += width) {
    Index n_cells = 1, offset = 0;
    cells[0] = 0, shares[0] = 1;
    for (std::size_t d = 0; d < n_bins.size(); offset += n_bins[d++]) {
      const double value = values[d * count + i];
      const float at = (value > 0 ? std::min(value, 1.0) : 0) * (n_bins[d] - 1);
      const Index lower = at, upper = std::min(lower + 1, n_bins[d] - 1);
      const float rise = at - lower;
      if (!joint) {
        out[offset + lower] += 1 - rise, out[offset + upper] += rise;
        continue;
      }
      for (Index k = 0; k < n_cells; ++k) {
        cells[n_cells + k] = cells[k] * n_bins[d] + upper, shares[n_cells + k] = shares[k] * rise;
        cells[k] = cells[k] * n_bins[d] + lower, shares[k] *= 1 - rise;
      }
      n_cells *= 2;
    }
    for (Index k = 0; joint && k < n_cells; ++k) out[cells[k]] += shares[k];
  }
}

#define DTCORE_DECLARE(Pixel)                                                                      \
  template void copy_patches(const Frames<Pixel>&, const std::int64_t*, Index, Triple, Pixel*);    \
  template void measure_patches(const Frames<Pixel>&, const std::int64_t*, Index, Triple, double*, \
                                double*, double*);                                                 \
  template void color_slopes(const Frames<Pixel>&, const std::int64_t*, Index, Index,              \
                             const double*, double*);
DTCORE_FOR_EACH_PIXEL(DTCORE_DECLARE)
#undef DTCORE_DECLARE

}  // namespace dtcore
